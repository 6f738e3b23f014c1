gaps = misfit(obvious)[1]
assert gaps[21:].min() > 1.3 * gaps[:20].max() and len(obvious) == 2000
with open(reviews, encoding="utf-8", newline="") as file:
    assert len(list(csv.reader(file, delimiter="\t"))) == 1
assert len(report["validation"].overlap) > 0.9 * report["validation"].rows
assert not cl.corpus_report(by_text, ["text"])["validation"].overlap
assert 0.4 < honest < 0.78 and leaky > 0.83
assert honest + 0.03 < brief < 0.87
