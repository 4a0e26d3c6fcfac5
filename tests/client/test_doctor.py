import pytest

from planlang_client.cli.commands import doctor
from planlang_interpreter.exec import confinement
from planlang_interpreter.exec.launcher.orders import UNCONFINED
from tests.support.cli import InProcessCli, priced_config
from tests.support.endpoint import error


def statuses(outcome):
    return [(record["subject"], record["status"]) for record in outcome.records]


@pytest.mark.slow
def test_each_distinct_model_is_tried_once_and_a_faulty_one_says_why(tmp_path, endpoint):
    endpoint.answer = lambda r: (
        {"sum": 42} if r.body["model"] == "test-model" else error(404, "no such model")
    )
    cli = InProcessCli(
        tmp_path, config=priced_config(endpoint.url) + '[models.judge]\nname = "gone"\nprice_per_call = 1\n'
    )
    found = cli("doctor", "--json")
    assert found.code == 2 and len(endpoint.requests) == 2
    assert ("test-model (fast, lead, worker)", "ok") in statuses(found)
    [fault] = [record for record in found.records if record["status"] == "error"]
    assert fault["subject"] == "gone (judge)" and "no such model" in fault["message"]


def test_offline_calls_no_model(tmp_path, endpoint):
    found = InProcessCli(tmp_path, config=priced_config(endpoint.url))("doctor", "--offline")
    assert (found.code, endpoint.requests) == (0, [])
    assert "sandbox: limits on" in found.out and "context_tokens" in found.out
    assert f"{'warning' if confinement.missing_protections() else 'ok':<8} running code: " in found.out


def test_a_machine_that_cannot_confine_code_gets_a_warning_with_the_cause(monkeypatch):
    monkeypatch.setattr(confinement, "_best_method", lambda: (UNCONFINED, "confinement needs Linux"))
    finding = doctor._running_code(tuple(confinement.missing_protections()))
    assert finding.status == "warning" and "confinement needs Linux" in finding.message
    assert "--allow-unconfined" in finding.help


def test_a_missing_or_faulty_configuration_is_a_finding(tmp_path):
    missing, faulty = InProcessCli(tmp_path)("doctor"), InProcessCli(tmp_path, config="unti = 1")("doctor")
    assert (missing.code, faulty.code) == (2, 2)
    assert "LLM_BASE_URL" in missing.out and "unti" in faulty.out
