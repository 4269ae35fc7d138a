"""Files as experiment software leaves them: other rows, lists in cells, odd and clashing names."""

import io
import unicodedata

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import gazedrift as gd

LOOKS = pd.DataFrame(
    {
        "subject": "p1",
        "trial": [0, 0, 1, 1],
        "gaze": ["left", "right", "right", "left"],
        "duration": [300, 200, 400, 500],
    }
)
TRIALS = pd.DataFrame(
    {
        "subject": "p1",
        "trial": [0, 1],
        "rt": [532.0, 1400.0],
        "choice": ["left", "right"],
        "value_left": [5, 2],
        "value_right": [3, 4],
    }
)
CLEAN = TRIALS.merge(LOOKS)
PSYCHOPY = """rating_left,rating_right,trials.thisN,go.keys,key_resp.keys,key_resp.rt,participant,
,,,['space'],,,p1,
5,3,0,,['f'],[0.532],p1,
,,,,"['a', 'b']","[0.1, 0.2]",p1,
2,4,1,,['j'],[1.4],p1,
2,4,2,,[],[],p1,
,,,['space'],None,,p1,
"""
OF_PSYCHOPY = {
    "subject": "participant",
    "trial": "trials.thisN",
    "rt": "key_resp.rt",
    "choice": "key_resp.keys",
    "choice_codes": {"f": "left", "j": "right"},
    "value": "rating_{option}",
    "keep": "trials.thisN >= 0",
}


def assert_clean(data):
    found = data.to_table()[list(CLEAN)]
    assert found.to_numpy().tolist() == CLEAN.to_numpy().tolist()


def saved(tmp_path, text, name="behaviour.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"keep": "key_resp.rt != 9 and trials.thisN != ''"},  # judged before its cells are clean
        {"choice_codes": {"['f']": "left", "['j']": "right"}},
        {"rt": "1000 * key_resp.rt"},
    ],
)
def test_a_raw_psychopy_file_is_read(tmp_path, change):
    data = gd.read(LOOKS, mapping=OF_PSYCHOPY | change | {"trials": saved(tmp_path, PSYCHOPY)})
    assert_clean(data)
    assert data.excluded.to_numpy().tolist() == [["p1", 2, "no response"]]


def test_rows_that_are_no_trials_ask_for_keep(tmp_path):
    mapping = {key: text for key, text in OF_PSYCHOPY.items() if key != "keep"}
    with pytest.raises(gd.InputError, match=r"row 2, column 'trials.thisN'.*keep"):
        gd.read(LOOKS, mapping=mapping | {"trials": saved(tmp_path, PSYCHOPY)})


def test_an_unreadable_cell_in_a_kept_row_is_still_an_error():
    table = CLEAN.assign(level=["1", "1", "one", "one"])
    with pytest.raises(gd.InputError, match="'one' is not a number"):
        gd.read(table, mapping={"keep": "level > 0 and rt > 0"})


def test_practice_with_the_same_numbers_is_never_glued_on():
    practice = TRIALS.assign(rt="undefined", choice="space", phase="practice")
    mapping = {
        "trials": pd.concat([practice, TRIALS.assign(phase="main")]),
        "keep": "phase == 'main'",
    }
    assert_clean(gd.read(LOOKS, mapping=mapping))
    both = pd.concat([LOOKS.assign(phase="practice", duration=77), LOOKS.assign(phase="main")])
    assert_clean(gd.read(both, mapping=mapping))
    with pytest.raises(gd.InputError, match="another trial of this name"):
        gd.read(both.drop(columns="phase").assign(onset=[0, 300, 0, 400] * 2), mapping=mapping)


def test_gaze_without_a_trial_is_judged_by_its_own_columns():
    stray = LOOKS[:1].assign(trial=9)
    mapping = {"trials": TRIALS.assign(phase="main")}
    for keep in ("phase == 'main'", "phase != 'practice'"):
        looks = pd.concat([stray.assign(phase="practice"), LOOKS.assign(phase="main")])
        assert_clean(gd.read(looks, mapping=mapping | {"keep": keep}))
        with pytest.raises(gd.InputError, match="'9' is no trial"):
            gd.read(looks.assign(phase="main"), mapping=mapping | {"keep": keep})


@pytest.mark.parametrize(
    "name", ["Running[Trial]", "Time (ms)", "2nd look", "class", "it's %", "Stim.RT[Block]", "a-b"]
)
def test_any_header_can_stand_in_a_condition_or_in_arithmetic(name):
    table = pd.concat([CLEAN.assign(**{name: 2}), CLEAN.assign(trial=7, **{name: 3})])
    for written in (name, name.lower(), f"`{name}`"):
        mapping = {"keep": f"{written} == 2", "rt": f"rt * 2/{written}"}
        assert_clean(gd.read(table, mapping=mapping))
    assert len(gd.read(table[:4]).select(f"{name} in [2] and rt < 600").trials) == 1


def test_a_key_inside_another_name_is_left_alone():
    table = CLEAN.rename(columns={"trial": "SubTrial"}).assign(**{"Running[SubTrial]": "Main"})
    mapping = {"trial": "SubTrial", "keep": "Running[SubTrial] == 'Main' and SubTrial < 5"}
    assert_clean(gd.read(table, mapping=mapping))


@pytest.mark.parametrize("kind", ["frame", "csv", "parquet", "dta", "xlsx", "mat", "join", "two"])
@pytest.mark.parametrize("first", [True, False])
def test_of_rt_and_RT_the_exact_name_wins(tmp_path, kind, first):
    table = CLEAN.copy()
    table.insert(0 if first else len(table.columns), "RT", CLEAN["rt"] + 111)
    source, mapping = tmp_path / f"study.{kind}", {}
    if kind == "frame":
        source = table
    elif kind == "two":
        source = [table[:2], table[2:]]
    elif kind == "mat":
        savemat(source, {name: np.array(table[name].tolist(), object) for name in table})
    elif kind == "join":
        theirs, ours = ("RT", "rt") if first else ("rt", "RT")
        source = table[[*LOOKS, ours]]
        mapping = {"trials": table.drop(columns=["gaze", "duration", ours]).drop_duplicates()}
        assert theirs in mapping["trials"]
    else:
        writer = {"dta": "stata", "xlsx": "excel"}.get(kind, kind)
        getattr(table, f"to_{writer}")(
            source, **{"write_index" if kind == "dta" else "index": False}
        )
    data = gd.read(source, mapping=mapping)
    assert_clean(data)
    assert data.trials["RT"].tolist() == [643, 1511]
    assert data.select("RT > 600 and rt < 600").trials["trial"].tolist() == [0]
    other = gd.read(source, mapping=mapping | {"rt": "RT"}).trials
    assert (other["rt"].tolist(), other["other_rt"].tolist()) == ([643, 1511], [532, 1400])


def test_two_inexact_names_are_not_chosen_between():
    table = CLEAN.assign(Onset=[0, 300, 0, 400], ONSET=1)
    with pytest.raises(gd.InputError, match="two columns that could be 'onset'"):
        gd.read(table)
    assert gd.read(table, mapping={"onset": "Onset"}).fixations["onset"].tolist()[1] == 300


def test_a_column_of_both_tables_is_kept_twice_if_it_differs():
    stale = CLEAN[[*LOOKS, "rt"]].assign(rt=[99, 532, 532, 1400])
    data = gd.read(stale, mapping={"trials": TRIALS})
    assert_clean(data)
    assert data.fixations["other_rt"].tolist() == [99, 532, 532, 1400]
    assert "differ in 2 rows" in data.notes[0]


def test_response_times_show_that_two_tables_number_trials_differently():
    rt = np.random.default_rng(1).uniform(900, 3000, 40).round()
    trials = TRIALS.iloc[[0] * 40].assign(trial=range(40), rt=rt)
    looks = trials[["subject", "trial"]].assign(gaze="left", duration=600, rt=rt + 16)
    assert gd.read(looks, mapping={"trials": trials}).trials["rt"].tolist() == rt.tolist()
    with pytest.raises(gd.InputError, match="hardly agree"):
        gd.read(looks.assign(rt=np.roll(rt, 1)), mapping={"trials": trials})


def test_guarded_names_read_back_as_they_were(tmp_path):
    table = CLEAN.assign(subject=["=1+1", "=1+1", "-a", "-a"], **{"@group": "+x"})
    table = table.replace({"left": "+1"}).rename(columns={"value_left": "value_+1"})
    data = gd.read(table)
    gd.write(data, tmp_path / "fixations.csv")
    assert "'=1+1" in (tmp_path / "fixations.csv").read_text()
    pd.testing.assert_frame_equal(gd.read(tmp_path / "fixations.csv").to_table(), data.to_table())
    assert gd.read(CLEAN.assign(subject="'t Hart")).trials["subject"][0] == "'t Hart"


def test_two_unicode_forms_of_a_name_are_one_person():
    forms = [unicodedata.normalize(form, "Zoë") for form in ("NFC", "NFD")]
    data = gd.read(
        LOOKS.assign(subject=forms * 2), mapping={"trials": TRIALS.assign(subject=forms)}
    )
    assert data.trials["subject"].tolist() == ["Zoë", "Zoë"]


def test_files_put_end_to_end_are_read(tmp_path):
    text = io.StringIO()
    for part in (CLEAN[:2], CLEAN[2:]):
        part.to_csv(text, index=False)
    assert_clean(gd.read(saved(tmp_path, text.getvalue())))
