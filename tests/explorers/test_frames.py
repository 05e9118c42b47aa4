"""An explorer's side in Python: its states, its frames, and its replies to a notebook."""

import json
import subprocess
import sys
import threading

import pytest

import floatlab as fl
from floatlab.errors import InputError
from floatlab.explorers import bit_layout, widget
from floatlab.explorers.controls import Bits, Choice, NumberBox, Slider, Toggle
from floatlab.explorers.explorer import Explorer
from floatlab.progress_bar import progress_bar
from floatlab.views import html
from lesson_kit import NOT_IN_A_BROWSER


def echo(**controls):
    return Explorer("Echo", lambda **given: html.paragraph(repr([*given.values()])), **controls)


def test_every_state_is_listed_and_gives_the_view_its_values():
    explorer = echo(a=Slider("a", [0.5, 8], 8), b=Choice("b", {"one": 1, "two": 2}), c=Toggle("c"))
    shown = [explorer.frame(state)["words"] for state in json.loads(json.dumps(explorer.states()))]
    assert shown == [f"<p>{[a, b, c]}</p>" for a in (0.5, 8) for b in (1, 2) for c in (False, True)]


def test_states_are_not_listed_when_they_are_many():
    assert len(echo(code=Bits(fl.E4M3, 0)).states()) == 256
    assert echo(code=Bits(fl.FP16, 0)).states() is None
    assert echo(x=NumberBox("x", "1")).states() is None
    assert echo(a=Slider("a", range(40), 0), b=Slider("b", range(40), 0)).states() is None


def test_the_spec_is_json_and_starts_where_the_controls_stand():
    explorer = bit_layout.ruler().set(fraction_bits=7)
    spec = json.loads(json.dumps(explorer.spec()))
    assert spec["frames"] == [explorer.frame([6, 0], width) for width in spec["widths"]]
    assert len({frame["chart"] for frame in spec["frames"]}) == len(spec["widths"])


@pytest.mark.parametrize("values", [{"a": 3}, {"b": "three"}, {"code": 256}])
def test_a_setting_that_a_control_lacks_is_refused(values):
    explorer = echo(a=Slider("a", [1, 2], 1), b=Choice("b", {"one": 1}), code=Bits(fl.E4M3, 0))
    with pytest.raises(InputError):
        explorer.set(**values)


def test_a_plain_string_from_a_view_stays_text():
    assert "<i>" not in Explorer("Title", lambda: "<i>").frame([])["words"]


def replies(explorer, states, monkeypatch):
    sent = []
    carrier = widget.ExplorerWidget(explorer.frame)
    monkeypatch.setattr(carrier, "send", sent.append)
    carrier._handle_custom_msg({"id": 1, "states": states, "width": 600}, [])
    return sent[0]["frames"]


def test_a_bug_in_one_state_is_shown_and_spoils_no_other(monkeypatch):
    monkeypatch.setattr(widget, "REPLY_TIME", 1000)
    explorer = Explorer("Title", lambda x: html.paragraph(f"{1 / x}"), x=Slider("x", [0, 2], 2))
    broken, whole = replies(explorer, [[0], [1]], monkeypatch)
    assert "ZeroDivisionError" in broken["problem"] and "0.5" in whole["words"]


def test_a_reply_that_is_out_of_time_stops_after_one_frame(monkeypatch):
    monkeypatch.setattr(widget, "REPLY_TIME", -1)
    assert len(replies(echo(a=Toggle("a")), [[0], [1]], monkeypatch)) == 1


def test_no_explorer_or_view_imports_what_a_browser_lacks():
    # The lessons' own tests run them without these, but in a process that has loaded much else.
    script = f"""
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys({NOT_IN_A_BROWSER}))
for package in ("floatlab.explorers", "floatlab.views"):
    for found in pkgutil.iter_modules(importlib.import_module(package).__path__, package + "."):
        if found.name not in sys.modules:
            importlib.import_module(found.name)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_progress_bar_starts_no_thread_and_erases_itself(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("it started a thread"))
    assert list(progress_bar("abc", "Letters")) == ["a", "b", "c"]
    *_, bar, blank, end = capsys.readouterr().err.split("\r")
    assert "Letters" in bar and blank == " " * len(bar) and end == ""
