from flaketui.analysis.diff.transcript_diff import TranscriptStep, parting_of
from flaketui.model.transcript import Call


def steps(*texts):
    """A text that ends in () is a call. The rest is said by the assistant."""
    return [
        TranscriptStep(number, "assistant", call=Call(text[:-2], {}), tool=text[:-2])
        if text.endswith("()")
        else TranscriptStep(number, "assistant", text)
        for number, text in enumerate(texts, 1)
    ]


def test_other_words_do_not_part_two_transcripts_whose_calls_differ():
    parting = parting_of(steps("Hi", "find()", "book()"), steps("Hello", "find()", "cancel()"))
    assert (parting.old.tool, parting.new.tool) == ("book", "cancel")


def test_a_side_that_makes_no_call_is_shown_from_the_same_point_of_the_talk():
    parting = parting_of(steps("Hi", "Your id?", "find()"), steps("Hi", "Your id?", "No.", "Bye"))
    assert parting.new is None
    assert [step.text for step in parting.new_rest] == ["No.", "Bye"]


def test_a_side_that_has_ended_has_nothing_left_to_show():
    assert parting_of(steps("find()", "book()"), steps("find()")).new_rest == []
