from course_lib.classroom.lesson import mode

plain, cut, whole = measured.values()
assert plain["padding"] > 0.5 and whole["padding"] < 0.02
assert whole["rows"] <= 1.02 * cut["rows"]
assert (
    whole["tokens lost"] == whole["documents cut needlessly"] == 0 < cut["documents cut needlessly"]
)
assert differences["packed properly"] < 1e-5
assert min(differences["positions run on"], differences["causal mask only"]) > 0.01
if mode() == "record":
    assert plain["tokens lost"] > 0 and cut["documents cut needlessly"] > 0.2
