from decimal import Decimal

import pytest

from planlang_kernel.config import ConfigError, load_config
from planlang_kernel.config.settings import make_settings

SHELL = {"LLM_BASE_URL": "http://localhost:1/v1", "LLM_MODEL": "m", "LLM_API_KEY": "key"}


@pytest.fixture
def load(tmp_path):
    def load(text="", encoding="utf-8", **environ):
        path = tmp_path / "planlang.toml"
        path.write_text(text, encoding=encoding)
        return load_config(path, SHELL | environ)

    return load


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions", "/chat/completions/", "?key=secret"])
def test_three_variables_are_enough(load, ending):
    settings = make_settings(load(LLM_BASE_URL=SHELL["LLM_BASE_URL"] + ending))
    worker = settings.models["worker"]
    assert (settings.unit, settings.default_budget, settings.policy.auto_approve_amount) == (
        "calls",
        "1000",
        "200",
    )
    assert (worker.endpoint_identity, worker.price_per_call) == (SHELL["LLM_BASE_URL"], "1")
    assert dict(settings.models) == dict.fromkeys(["lead", "worker", "judge", "fast"], worker)


def test_the_current_folder_is_never_read(load, tmp_path, monkeypatch):
    load('unit = "mine"')
    monkeypatch.chdir(tmp_path)
    config = load_config(None, {"XDG_CONFIG_HOME": str(tmp_path / "none")})
    assert (config.unit, config.aliases) == (None, ())
    assert load_config(None, {"PLANLANG_CONFIG": "planlang.toml"}).unit == "mine"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_another_editor_loads_and_roles_build_on_the_worker(load, encoding):
    lines = ["[models.worker]", "price_per_call = 0.1", "context_tokens = 4000", "params = {top_p = 0.9}"]
    models = make_settings(
        load("\r\n".join([*lines, "[models.poet]", "price_per_call = 3"]), encoding)
    ).models
    assert (models["lead"].price_per_call, models["poet"].price_per_call) == ("0.1", "3")
    assert (models["poet"].max_output_tokens, models["poet"].params_json) == (1000, '{"top_p": 0.9}')


def test_the_shells_key_goes_only_to_the_shells_endpoint(load):
    text = '[endpoints.default]\nbase_url = "http://localhost:2"'
    assert load(text).models["worker"].endpoint.key == ""
    assert load(text, LLM_BASE_URL="").models["worker"].endpoint.key == "key"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[limits]\nmax_agent = 1", "limits.max_agent is not a setting; did you mean max_agents?"),
        ("[limits]\nmax_agents = true", "limits.max_agents must be a whole number"),
        ("models = 3", "models must be a table"),
        ("[policy]\nauto_approve_share = 2", "auto_approve_share must be a number from 0 to 1"),
        ("[models.worker]\nprice_per_call = -1", "models.worker.price_per_call must be a number"),
        ("[models.worker]\nprice_per_call = nan", "price_per_call must be a number"),
        ("[models.fast]\nprice_per_million_input = 1", "models.fast.price_per_million_output is missing"),
        ("[models.worker]\nparams = {n = 2}", "params.n can't be set"),
        ("[models.worker]\nparams = {a = 2026-01-01}", "params must hold only"),
        ('[models.worker]\nendpoint = "defualt"', "did you mean default?"),
        ('[endpoints.x]\nbase_url = "localhost:80"', "endpoints.x.base_url must be an http"),
        ('[endpoints.x]\nbase_url = "http://me:secret@localhost"', "without a password"),
        ('[endpoints.default]\napi_key_env = "sk-secret"', "not the key itself"),
        ('unit = "credits"', "models.worker (m) has no known price in credits"),
        ("unit = ", "not valid TOML"),
    ],
)
def test_a_fault_names_its_file_and_key(load, text, message):
    with pytest.raises(ConfigError) as caught:
        make_settings(load(text))
    said = str(caught.value).partition("planlang.toml: ")[2]
    assert message in said and "secret" not in said


def test_a_known_model_is_priced_offline_at_its_dearest_rate(load):
    from genai_prices import Usage, calc_price

    shell = {"LLM_BASE_URL": "https://api.anthropic.com/v1", "LLM_MODEL": "claude-sonnet-4-5"}
    settings = make_settings(load(**shell))
    worker = settings.models["worker"]
    usage = Usage(input_tokens=1000, cache_write_tokens=1000)
    cache_write = calc_price(usage, shell["LLM_MODEL"], provider_id="anthropic").total_price
    assert (settings.unit, Decimal(worker.price_per_million_input)) == ("USD", cache_write * 1000)
    assert worker.context_tokens > 0
    with pytest.raises(ConfigError, match="no known price in credits"):
        make_settings(load('unit = "credits"', **shell))


def test_a_known_model_behind_a_gateway_has_its_makers_price():
    environ = {"LLM_BASE_URL": "http://127.0.0.1:1/v1", "LLM_MODEL": "gpt-4o-mini", "HOME": "/nonexistent"}
    settings = make_settings(load_config(None, environ))
    assert (settings.unit, settings.models["worker"].price_per_million_input) == ("USD", "0.15")
