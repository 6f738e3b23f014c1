from course_lib.classroom.lesson import mode

assert list(beam_search(toy_next, 1)[0]) == [("a", "dog", "<eos>")]
assert max(finished, key=finished.get) == ("the", "dog", "<eos>")
assert ours == theirs
assert ratios == sorted(ratios) and ratios[0] < min(1, ratios[-1])
assert bleu(beamed, references, lowercase=True).score >= bleu(beamed, references).score > 5
assert tests["one mix → the other"].baseline != tests["one mix → the other"].system

if mode() == "record":
    assert times["by hand"] > 5 * times["library, all 30"]
    assert times["by hand"] > times["library, singly"]
    assert bleu(outputs[0.0], references).score < bleu(beamed, references).score
    real, lucky = tests.values()
    assert real.system > real.baseline and real.p_value < 0.05 < lucky.p_value
    assert min(gains["one mix → the other"]) < 0 < max(gains["one mix → the other"])
