import pytest
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser

from experiments.config import CONFIG_DIRECTORY
from experiments.config.command_line import format_override

BODY = "  _target_: courtyard.line_fit\n"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("estimator=kalmn", "Did you mean kalman?"),
        ("task.gaol=1", "Did you mean goal?"),
        ("lanches=1", "Did you mean launches?"),
        ("planner.cem.elites=1", "once planner=cem is chosen"),
        ("k=0", "k must be"),
        ("noise=0.1", "set noise.sigma"),
        ("wandb.name=café", """'wandb.name="café"'"""),
    ],
)
def test_invalid_override_stops_before_any_work(run_main, tmp_path, override, message):
    output = run_main(override, "hydra.run.dir=run", status=1)
    assert message in output and len(output.splitlines()) == 1 and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"kalman:\n{BODY}", "has the top key 'kalman', but it is selected as 'copied'"),
        (f"other:\n{BODY}", "has the top key 'other', but it is selected as 'copied'"),
        (f"copied:\n{BODY}kalman:\n{BODY}", "has the top key 'kalman'"),
        ("", "is empty"),
        ("# nothing\n", "is empty"),
        (BODY, "must nest its body under its name"),
        (f"copied:\n\t{BODY}", "line 2: a tab"),
        ("copied:\n\xa0\xa0_target_: courtyard.line_fit\n", "line 2: a non-breaking"),
        ("copied:\n  _target_:\xa0courtyard.line_fit\n", "line 2: a non-breaking"),
        (f"copied:\n{BODY}# café\n".encode("latin-1"), "line 3: the text is not UTF-8"),
        (f"copied:\n{BODY}  list: [1\n", "line 4: expected ','"),
        ("- copied\n", "must hold keys and values"),
    ],
)
def test_faulty_config_file_is_named(run_main, write_files, content, message):
    write_files({"conf/estimator/copied.yaml": content})
    output = run_main("--config-dir", "conf", "estimator=[kalman,copied]", status=1)
    assert "conf/estimator/copied.yaml" in output and message in output and len(output.splitlines()) == 1


@pytest.mark.parametrize("choice", ["estimator/kalman", "agent/best", "noise/sweep"])
def test_config_file_with_a_builtin_name_is_refused(run_main, write_files, tmp_path, choice):
    write_files({f"conf/{choice}.yaml": f"kalman:\n{BODY}"})
    output = run_main("--config-dir", "conf", choice.replace("/", "="), status=1)
    assert f"{tmp_path}/conf/{choice}.yaml" in output and f"{CONFIG_DIRECTORY}/{choice}.yaml" in output


def test_cfg_prints_one_package(run_main):
    output = run_main("--cfg", "job", "-p", "estimator", defaults=())
    assert yaml.safe_load(output)["line_fit"] == {"_target_": "courtyard.line_fit"}


def test_help_describes_this_product(run_main):
    output = run_main("--help", defaults=())
    assert "courtyard noise=sweep" in output and "fitted_physics" in output


@pytest.mark.parametrize(
    "value", ["run", "café", "a b,c", 'it\'s "x"', "12", "null", "a=b\\", [1e-7, None, "x y"], True]
)
def test_formatted_override_parses_to_its_value(value):
    assert OverridesParser.create().parse_override(format_override("key", value)).value() == value
