import json
import re
import typing
from dataclasses import fields, is_dataclass
from datetime import date
from pathlib import Path
from types import NoneType, UnionType

import pytest
from planted import Planted, made_up
from pydantic import BaseModel

import judge.workflows.drift.monitor  # noqa: F401 (it defines kinds of record)
from judge.records.grades import CodeGrades
from judge.records.journal import Journal, write_whole
from judge.records.manifest import Manifest
from judge.records.tasks import Task
from judge.study.fitted import Fitted
from judge.workflows.drift.answers import AnswerAnchor
from judge.workflows.drift.pairs import PairAnchor
from judge.workflows.drift.store import Setup
from synthesis.context.evidence.record import Evidence
from synthesis.core import secrets
from synthesis.core.models import Call
from synthesis.core.outputs import Outcome
from synthesis.core.secret_patterns import secrets_in
from synthesis.core.secrets import MARK, may_need_redaction, redacted, redacted_json, restored
from synthesis.llm.cache import ReplyCache

RANDOM, WEAK = made_up("any"), "hunter" + "2"


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("mysql://root:{}@db/shop", WEAK),
        ("redis://:{}@cache:6379", "p@ss/" + "w0rd"),
        ("https://{}@git.internal/repo", RANDOM),
        ("Server=db;User Id=sa;Password={};Encrypt=true", "tulip"),
        ("host=db password={} dbname=shop", WEAK),
        ("PGPASSWORD={} psql", "tulip"),
        ("export STRIPE_KEY='{}'", RANDOM),
        ("app --api-key {} --verbose", RANDOM),
        ("app --password {}", WEAK),
        ("app --token={}", "tulip-" + "garden"),
        ('["app", "--api-key", "{}"]', RANDOM),
        ("curl -s -u app:{} https://api.internal", "tulip"),
        ("mysql -u root -p{} shop", WEAK),
        ('curl -H "Authorization: Basic {}"', "YXBwOnR1" + "bGlw"),
        ("X-Api-Key: {}", RANDOM),
        ("postgres://app@server:{}@db/shop", WEAK),
        ("DB_PASSWORD_PROD={}", "tulip"),
        ("DB_PASS={}", "tulip"),
        ("SECRET_KEY_BASE={}", RANDOM),
        ("API_KEY_2={}", RANDOM),
        ('api_key: str = "{}"', RANDOM),
        ("- name: DB_PASSWORD\n  value: {}", WEAK),
        ('{{"name": "X-Api-Key", "value": "{}"}}', RANDOM),
        ("<password>{}</password>", WEAK),
        ("CREATE USER app WITH PASSWORD '{}';", WEAK),
        ("CREATE USER app IDENTIFIED BY '{}';", WEAK),
        ("mysqldump shop -u root -p{}", WEAK),
        ("sshpass -p '{}' ssh app@db", WEAK),
        ("docker login -u app -p {} registry.internal", WEAK),
        ("redis-cli -h db -a {} ping", WEAK),
        ("requests.get(url, auth=('app', '{}'))", WEAK),
        ("Cookie: theme=dark; session={}; lang=en", RANDOM),
        ("https://api.internal/v1?key={}&page=2", RANDOM),
        ('{{"password": "{}"}}', "correct horse " + "battery staple"),
        ("{{'client_secret': '{}'}}", RANDOM),
        (r'"{{\"accessToken\": \"{}\"}}"', RANDOM),
        ("db:\n  password: {}\n  port: 5432", "Tr0ub4" + "dor&3"),
        ("The password is {}.", WEAK),
        ("Incorrect API key provided: {}.", RANDOM),
        ("密钥是{}。", f"sk-{RANDOM}4Xy2"),
        ("one\n{}", f"ghp_{RANDOM}{RANDOM}"),
        ("id {}", "AKIA" + RANDOM[:16].upper()),
        ("jwt {}", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
        ("{}", f"-----BEGIN PRIVATE KEY-----\n{RANDOM * 3}\n-----END PRIVATE KEY-----"),
    ],
)
def test_only_the_secret_goes_and_it_can_be_put_back(form, secret):
    clean = redacted(text := form.format(secret))
    assert MARK.sub("#", clean) == form.format("#")
    assert (redacted(clean), restored(clean)) == (clean, text)
    assert json.loads(redacted_json(json.dumps([text]))) == [clean]


@pytest.mark.parametrize(
    "text",
    [
        'password = input("Password: ")',
        "def log_in(token: str, password: Optional[str] = None, api_key: SecretStr = ''):",
        "connect(password=password, token=args.token).close()",
        'api_key = os.environ["OPENAI_API_KEY"]',
        "Authorization: Bearer ${API_KEY}",
        'curl -H "Authorization: Bearer $TOKEN" -u user:password',
        "OPENAI_API_KEY=your-api-key-here",
        "api_key: '{{ env.KEY }}'",
        "postgres://user:<password>@localhost:5432/db",
        "https://example.com:8080/people?email=a@example.com",
        "Use the --password flag, or --token to pass a token.",
        "A strong password is long. The key is practice: 30 minutes a day.",
        '{"password": "must be at least 8 characters", "max_tokens": 100000}',
        "docker run -u 1000:1000 --ssh-key ~/.ssh/id_ed25519 image",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, id 550e8400-e29b-41d4-a716-446655440000",
        'cache_key = "9fceb02d0ae598e95dc970b7", next_page_token: "CAoQAA3f9a8b7c"',
        "claude-3-5-sonnet-20241022 and sk-learn-compatible-estimators",
        "<code>password=&quot;changeme&quot;, mysql://user:&lt;password&gt;@host</code>",
        '{"overall_pass": "FAIL", "first_pass": "done"} with LOW_PASS=3000',
        "Install mysql, then run mkdir -pv data. Start mysql -u root; find . -print",
        "docker run --name mysql -p3306:3306 mysql",
        "docker login -u app; docker run -p 8080:80 app; get(url, auth=(user, password))",
        "pip install git+ssh://git@example.com:team/app.git@v1",
        "The bearer of bad news. Secret: 2 cups of sugar.",
    ],
)
def test_ordinary_text_stays(text):
    assert redacted(text) == text


def test_no_real_answer_is_touched(public_data):
    files = list(public_data.rglob("*.json*"))
    assert files
    for file in files:
        assert secrets_in(file.read_text("utf-8")) == [], file


@pytest.mark.parametrize(
    ("value", "form"),
    [
        (["app", "--password", "tulip", "-v"], ["app", "--password", "#", "-v"]),
        (["app", "--ask-pass", "--verbose"], ["app", "--ask-pass", "--verbose"]),
        (["curl", "-s", "-u", "app:tulip"], ["curl", "-s", "-u", "app:#"]),
        (["mysql", "-ptulip", "shop"], ["mysql", "-p#", "shop"]),
        ({"password": "tulip", "flower": "tulip"}, {"password": "#", "flower": "tulip"}),
        ({"password": WEAK, "said": f"I used {WEAK}"}, {"password": "#", "said": "I used #"}),
        ({"name": "DB_PASSWORD", "value": "tulip"}, {"name": "DB_PASSWORD", "value": "#"}),
        ({"Authorization": f"Bearer {RANDOM}"}, {"Authorization": "Bearer #"}),
    ],
)
def test_a_flag_or_a_key_says_what_its_value_is(value, form):
    for text in (json.dumps(redacted(value)), redacted_json(json.dumps(value))):
        assert json.loads(MARK.sub("#", text)) == form


def test_a_mark_is_stable_for_one_user_and_tells_others_nothing(monkeypatch, tmp_path):
    def mark(secret, state):
        monkeypatch.setattr(secrets, "user_state_path", lambda _: tmp_path / state)
        secrets._key_of_marks.cache_clear()
        return redacted(f"PASSWORD={secret}")

    assert mark(WEAK, "mine") == mark(WEAK, "mine") != mark(WEAK, "theirs")
    assert mark(WEAK, "mine") != mark(WEAK + "3", "mine")
    (key,) = (tmp_path / "mine").iterdir()
    assert key.stat().st_mode & 0o077 == 0
    assert MARK.search(mark(WEAK, "mine/marks.key/cannot-be-made"))


def test_the_cache_serves_a_reply_whole_or_not_at_all():
    cache, reply = ReplyCache(), f"PASSWORD={WEAK}"
    cache.put("an arm's", reply, Call(model="m"))
    cache.put("a judge's", redacted(reply), Call(model="m"))
    assert WEAK not in cache.get_text("an arm's")
    assert cache.get("an arm's")[0] == reply
    secrets._by_mark.clear()
    assert cache.get("an arm's") is None
    assert cache.get("a judge's")[0] == redacted(reply)
    cache.close()


def filled(kind, planted, place):
    """Return a value of a type, with a secret of its own in every string that it can hold."""
    origin, inner = typing.get_origin(kind) or kind, typing.get_args(kind)

    def part(kind, name=""):
        return filled(kind, planted, f"{place}.{name}")

    if origin is str:
        return f"see {planted.address(place)}"
    if origin is typing.Any:
        return {part(str, "key"): [part(str, "value")]}
    if origin is typing.Annotated:
        return part(inner[0])
    if origin is typing.Literal:
        return inner[0]
    if origin in (typing.Union, UnionType):
        return part(next(each for each in inner if each is not NoneType))
    if origin is dict:
        return {part(inner[0], "key"): part(inner[1], "value")}
    if origin in (list, tuple):
        return origin(part(each, n) for n, each in enumerate(inner) if each is not Ellipsis)
    if origin in (int, float, bool):
        return origin(1)
    if origin is date:
        return date(2024, 1, 1)
    if issubclass(origin, BaseModel):
        hints = {name: field.annotation for name, field in origin.model_fields.items()}
        return origin.model_construct(**{name: part(hint, name) for name, hint in hints.items()})
    if is_dataclass(origin):
        return origin(**{field.name: part(field.type, field.name) for field in fields(origin)})
    return origin(**{n: part(hint, n) for n, hint in typing.get_type_hints(origin).items()})


def kinds_of(base):
    return [kind for child in base.__subclasses__() for kind in (child, *kinds_of(child))]


@pytest.mark.parametrize("kind", kinds_of(Outcome), ids=lambda kind: kind.__name__)
def test_a_journal_redacts_every_string_but_a_records_key(kind):
    record = filled(kind, planted := Planted(), kind.__name__)
    (journal := Journal(Path("records.jsonl"), kind)).append(record)
    ids = planted.found_in(repr(record.key))
    assert len(ids) < len(planted)
    assert planted.found_in(Path("records.jsonl").read_text(), repr(journal.records)) == ids
    assert list(journal.latest) == [record.key]


@pytest.mark.parametrize("suffix", [".json", ".jsonl", ".yaml", ".md"])
@pytest.mark.parametrize(
    "kind",
    [Task, Evidence, Manifest, CodeGrades, PairAnchor, AnswerAnchor, Fitted, *kinds_of(Setup)],
    ids=lambda kind: kind.__name__,
)
def test_a_whole_file_is_redacted_in_every_string_but_an_id(kind, suffix):
    record = filled(kind, planted := Planted(), kind.__name__)
    if hasattr(record, "id"):
        record = record.model_copy(update={"id": "t1"})
    write_whole(file := Path(f"file{suffix}"), record.model_dump_json(warnings=False) + "\n")
    assert planted.found_in(file.read_text()) == []
    assert MARK.search(file.read_text())


@pytest.mark.parametrize(
    "piece", ["key=", "://a:", "curl ", "bearer ", '"password": "', "cookie:", "sk-"]
)
def test_awkward_text_is_searched_to_its_end(piece):
    text = f"{piece * 2000}\nPASSWORD={WEAK}"
    assert may_need_redaction(text)
    assert re.search(rf"PASSWORD={MARK.pattern}$", redacted(text))
