import pytest
import torch
import torch.nn.functional as F

import course_lib as cl
from course_lib import models


class NoMemory(torch.nn.Embedding):
    def forward(self, ids, state):
        return super().forward(ids), (torch.zeros(1), torch.zeros(1))


def test_perplexity_does_not_depend_on_batch_size_or_window():
    torch.manual_seed(0)
    model, text = NoMemory(5, 5), torch.randint(5, (24,))
    expected = F.cross_entropy(model.weight[text[:-1]], text[1:]).item()
    for columns, length in [(1, 4), (2, 4), (3, 2), (30, 7)]:
        windows = cl.BPTTWindows(text, columns, length, evaluation=True)
        assert models.evaluate_language_model(model, windows) == pytest.approx(expected)


def test_with_the_state_carried_windows_equal_one_long_pass():
    torch.manual_seed(0)
    model, text = models.LanguageModel(5, width=8), torch.randint(5, (24,))
    expected = F.cross_entropy(model(text[None, :-1])[0][0], text[1:]).item()
    windows = cl.BPTTWindows(text, 1, 3, evaluation=True)
    assert models.evaluate_language_model(model, windows) == pytest.approx(expected)
    assert models.evaluate_language_model(model, windows, carry_state=False) != pytest.approx(
        expected
    )


@pytest.mark.parametrize("carry, blank", [(True, [1, 0, 0, 1, 0]), (False, [1] * 5)])
def test_each_epoch_starts_from_a_blank_state(carry, blank):
    model, seen = models.LanguageModel(7, width=8), []
    model.register_forward_pre_hook(lambda module, inputs: seen.append(inputs[1] is None))
    windows = cl.BPTTWindows(range(7), 1, 2)
    models.train_language_model(model, windows, steps=5, carry_state=carry, progress=False)
    assert seen == blank


@pytest.mark.parametrize(
    "size, options, message",
    [(7, {"stride": 1}, "overlap"), (7, {"time_first": True}, "time_first"), (1, {}, "no target")],
)
def test_unfit_windows_are_refused(size, options, message):
    windows = cl.BPTTWindows(range(size), 1, 2, evaluation=True, **options)
    with pytest.raises(ValueError, match=message):
        models.evaluate_language_model(models.LanguageModel(7, width=8), windows)


def test_no_state_is_carried_between_a_streams_lines(write):
    stream = cl.TextStream(write("a\nb\n"), str.split, cl.Vocab.build([]), batch_size=1)
    with pytest.raises(ValueError, match="carry_state=False"):
        models.evaluate_language_model(NoMemory(4, 4), stream)
    assert models.evaluate_language_model(NoMemory(4, 4), stream, carry_state=False) > 0
