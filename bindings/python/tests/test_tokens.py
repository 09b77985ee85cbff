"""Tokens that expire: from a function, from a command, and from Google's and Azure's own sources."""

import asyncio
import base64
import collections
import datetime
import ipaddress
import json
import os
import socket
import ssl
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from aws import json_response
from cloud_fixtures import CLAUDE, CONTRACT, GEMINI, VALUE, cloud, command, gateway  # noqa: F401
from clouds import FROM_GOOGLE, Cloud
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from support import python

import outvet

# ruff: noqa: F811

SECONDS = float(os.environ.get("OUTVET_TOKEN_SECONDS", "2.5"))
SECRET = "a-client-secret"
AZURE = "azure:m"
AccessToken = collections.namedtuple("AccessToken", ["token", "expires_on"])


def run(model, *flags):
    return command("run", "contracts/size.json", "--model", model, "--retries", "0", *flags)


def passes(ran):
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout) == VALUE


def fails(ran, *words):
    said = ran.stdout + ran.stderr
    assert ran.returncode != 0 and all(word in said for word in words), said
    assert "issued-secret" not in said and SECRET not in said, said


def sent(cloud):
    return [request.headers["authorization"].removeprefix("Bearer issued-secret-") for request in cloud.requests]


def fetching(cloud):
    """A command that prints the answer of the token server."""
    Path("fetch.py").write_text(f"""import socket
with socket.create_connection(("127.0.0.1", {cloud.server_port})) as server:
    server.sendall(b"GET /token HTTP/1.1\\r\\n\\r\\n")
    print(next(line for line in server.makefile() if line.startswith("{{")))""")
    return f'"{sys.executable}" -S -I fetch.py'


@pytest.fixture
def login(cloud, tmp_path):
    file = tmp_path / ("gcloud" if os.name == "nt" else ".config/gcloud") / "application_default_credentials.json"
    file.parent.mkdir(parents=True)
    secrets = {"client_id": "c", "client_secret": SECRET, "refresh_token": f"{SECRET}-2"}
    where = {"token_uri": f"{cloud.url}/token", "quota_project_id": "payer"}
    file.write_text(json.dumps({"type": "authorized_user", **secrets, **where}))


@pytest.fixture
def managed_identity(cloud, monkeypatch):
    monkeypatch.setenv("IDENTITY_ENDPOINT", f"{cloud.url}/msi")
    monkeypatch.setenv("IDENTITY_HEADER", SECRET)


@pytest.fixture(scope="module")
def key():
    return rsa.generate_private_key(65537, 2048)


def pem(key):
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


@pytest.fixture
def authority(cloud, key, monkeypatch, tmp_path):
    """Entra's token server, which has to have TLS. Its tokens are the cloud's."""
    if sys.platform != "linux":
        pytest.skip("only Linux takes a root certificate from SSL_CERT_FILE")
    name = x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day).add_extension(
        address, False
    )
    file = tmp_path / "authority.pem"
    file.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM) + pem(key))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file)
    server = Cloud()
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.answer = cloud.answer
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    monkeypatch.setenv("AZURE_AUTHORITY_HOST", server.url.replace("http", "https"))
    monkeypatch.setenv("AZURE_TENANT_ID", "tenant")
    monkeypatch.setenv("AZURE_CLIENT_ID", "client")
    with server:
        yield


@pytest.fixture
def client_secret(authority, monkeypatch):
    monkeypatch.setenv("AZURE_CLIENT_SECRET", SECRET)


@pytest.fixture
def workload_identity(authority, monkeypatch, tmp_path):
    (tmp_path / "assertion").write_text(SECRET)
    monkeypatch.setenv("AZURE_FEDERATED_TOKEN_FILE", str(tmp_path / "assertion"))


@pytest.mark.parametrize(
    ("source", "model"),
    [("command", AZURE), ("metadata", GEMINI), ("managed_identity", AZURE)]
    + ([("login", CLAUDE), ("client_secret", AZURE)] if "OUTVET_TOKEN_SECONDS" in os.environ else []),
)
def test_a_gateway_outlives_tokens_of_two_seconds(cloud, gateway, request, source, model):
    cloud.lifetime = 2
    if source not in ("command", "metadata"):
        request.getfixturevalue(source)
    url = gateway("--model", model, *(["--token-command", fetching(cloud)] if source == "command" else []))
    body = json.dumps({"messages": [{"role": "user", "content": "Go."}]}).encode()
    call = urllib.request.Request(f"{url}/v1/chat/completions", body, {"x-outvet-contract": "size"})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    start = time.monotonic()

    def client(_):
        served = 0
        while time.monotonic() < start + SECONDS or len(set(sent(cloud))) < 2:
            with opener.open(call) as answer:
                assert json.loads(json.load(answer)["choices"][0]["message"]["content"]) == VALUE
            served += 1
            time.sleep(0.1)
        return served

    with ThreadPoolExecutor(8) as clients:
        served = sum(clients.map(client, range(8)))
    print(f"{source}: {served} served, {len(cloud.expiries)} tokens, {cloud.refused} sent again")
    assert cloud.overlaps == 0
    assert 2 <= len(cloud.expiries) <= 2 * (time.monotonic() - start) + 2
    assert gateway.log and "issued-secret" not in "".join(gateway.log)


@pytest.mark.parametrize(
    ("source", "model", "asked", "advice"),
    [
        (None, GEMINI, "/computeMetadata/", "GOOGLE_APPLICATION_CREDENTIALS is not set and gcloud has no login"),
        ("login", CLAUDE, "refresh_token", "gcloud auth application-default login"),
        ("managed_identity", AZURE, "cognitiveservices.azure.com", "the managed identity"),
        ("client_secret", AZURE, f"client_secret={SECRET}", "AZURE_CLIENT_SECRET"),
        ("workload_identity", AZURE, f"client_assertion={SECRET}", "AZURE_FEDERATED_TOKEN_FILE"),
    ],
)
def test_a_clouds_source_gives_a_token_or_says_what_to_set(cloud, request, source, model, asked, advice):
    if source:
        request.getfixturevalue(source)
    passes(run(model))
    assert asked in cloud.token_requests[0]
    assert cloud.requests[0].headers.get("x-goog-user-project") == ("payer" if source == "login" else None)
    cloud.token_answer = json_response({"error": "invalid_grant", "error_description": f"{SECRET} has expired"}, 400)
    fails(run(model), advice)
    assert len(cloud.requests) == 1
    revoked = {
        "access_token": "issued-secret-revoked",
        "token_type": "Bearer",
        "expires_in": 999,
        "ext_expires_in": 999,
    }
    cloud.token_answer = json_response(
        revoked | {"expires_on": "9999999999", "resource": "models"}, headers=FROM_GOOGLE
    )
    fails(run(model), "401", "[hidden]", advice)
    assert len(cloud.requests) == 3


def test_without_any_of_googles_credentials_the_error_names_each_source(monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("GCE_METADATA_HOST", f"127.0.0.1:{deaf.getsockname()[1]}")
        fails(run(GEMINI), "GOOGLE_APPLICATION_CREDENTIALS", "gcloud auth", "metadata server", "cannot be reached")


def test_a_service_accounts_key_signs_the_token_and_names_the_project(cloud, key, monkeypatch):
    account = {
        "type": "service_account",
        "client_email": "a@example.test",
        "private_key_id": "1",
        "project_id": "filed",
    }
    text = json.dumps(account | {"private_key": pem(key).decode()})
    Path("key.json").write_text(text)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "key.json")
    monkeypatch.delenv("GOOGLE_CLOUD_PROJECT")
    ran = run(GEMINI)
    token = cloud.requests[0].headers["authorization"].removeprefix("Bearer ")
    signed, signature = token.rsplit(".", 1)
    key.public_key().verify(
        base64.urlsafe_b64decode(f"{signature}=="), signed.encode(), padding.PKCS1v15(), hashes.SHA256()
    )
    assert "/projects/filed/locations/global/" in cloud.requests[0].path
    fails(ran, "GOOGLE_APPLICATION_CREDENTIALS")
    assert token[-40:] not in ran.stderr
    Path("broken.json").write_text(json.dumps(account | {"private_key": SECRET}))
    for value in ("missing.json", "broken.json", json.dumps({"private_key": SECRET})):
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", value)
        fails(run(GEMINI, "--project", "p"), "no Google token came from the file in GOOGLE_APPLICATION_CREDENTIALS")


@pytest.mark.skipif(os.name == "nt", reason="the script is a shell's")
def test_azures_command_line_gives_a_token(cloud, monkeypatch):
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "dev")
    fails(run(AZURE), "az login")
    printed = {"accessToken": cloud.issue(), "expires_on": int(time.time()) + 999, "tokenType": "Bearer"}
    Path("az").write_text(f"#!/bin/sh\necho '{json.dumps(printed)}'\n")
    Path("az").chmod(0o755)
    passes(run(AZURE))


def test_a_key_spares_azure_its_token(cloud, managed_identity, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", SECRET)
    fails(run(AZURE), "the credential came from AZURE_OPENAI_API_KEY")
    assert cloud.requests[0].headers["api-key"] == SECRET and not cloud.token_requests


@pytest.mark.skipif(os.name == "nt", reason="the commands are a shell's")
def test_a_command_prints_a_token_or_json_and_is_never_quoted(cloud):
    token = cloud.issue()
    for printed in (f"{token}\r\n", f"\ufeff{token}", json.dumps(token), json.dumps({"accessToken": token}, indent=1)):
        passes(run(AZURE, "--token-command", f"read ignored; printf %s '{printed}'"))
    for line, words in [
        (f"echo {token}; echo {token} >&2; exit 3", "exit status: 3"),
        ("true", "empty"),
        (f"echo Your token is {token}", "has a space"),
        (f"echo '{{{token}'", "JSON that cannot be read"),
        (f"""echo '{{"key": "{token}"}}'""", "an object with a `token`"),
        (f"""echo '{{"token": "{token}", "expires_in": "{SECRET}"}}'""", "not a number of seconds"),
        ("echo issued-secret-revoked", "[hidden]"),
    ]:
        fails(run(AZURE, "--token-command", line), words)


def test_runs_share_a_functions_token_until_it_is_refused(cloud):
    with ThreadPoolExecutor(8) as threads:
        values = list(
            threads.map(lambda _: CONTRACT.run("Go.", model=GEMINI, token_source=cloud.issue).value, range(8))
        )
    assert (values, sent(cloud)) == ([VALUE] * 8, ["0."] * 8)
    cloud.expiries["issued-secret-0."] = 0
    assert CONTRACT.run("Go.", model=AZURE, token_source=cloud.issue, retries=0).value == VALUE
    CONTRACT.run("Go.", model=AZURE, token_source=lambda: cloud.issue())
    assert sent(cloud)[8:] == ["0.", "1.", "2."]


def jwt(expiry):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": expiry}).encode()).decode().rstrip("=")
    return f"issued-secret-{time.time_ns()}.{claims}.x"


@pytest.mark.parametrize("form", [AccessToken, lambda token, end: {"token": token, "expires_at": end}, None])
@pytest.mark.parametrize(("left", "tokens"), [(999, 1), (-1, 2)])
def test_a_token_is_renewed_by_its_expiry(cloud, form, left, tokens):
    def source():
        end = time.time() + left
        token = cloud.issue() if form else jwt(end)
        cloud.expiries[token] = float("inf")
        return form(token, end) if form else token

    for _ in range(2):
        CONTRACT.run("Go.", model=AZURE, token_source=source)
    assert len(set(sent(cloud))) == tokens


def test_an_async_function_runs_on_the_callers_loop(cloud):
    loops = []

    async def source():
        loops.append(asyncio.get_running_loop())
        await asyncio.sleep(0.05)
        return cloud.issue()

    async def main():
        runs = [asyncio.ensure_future(CONTRACT.arun("Go.", model=CLAUDE, token_source=source)) for _ in range(8)]
        while not loops:
            await asyncio.sleep(0.001)
        runs[0].cancel()
        assert [result.value for result in await asyncio.gather(*runs[1:])] == [VALUE] * 7
        assert loops == [asyncio.get_running_loop()]
        # A blocking call holds up this loop, so the function needs another.
        cloud.expiries["issued-secret-0."] = 0
        assert CONTRACT.run("Go.", model=CLAUDE, token_source=source).value == VALUE

    asyncio.run(main())
    assert len(loops) == 2


def test_a_function_that_fails_is_named(cloud):
    def offline():
        raise ConnectionError("the vault is closed")

    for source, words in [(offline, "ConnectionError: the vault is closed"), (lambda: None, "neither a string")]:
        with pytest.raises(outvet.ProviderError, match=f"the token source failed: .*{words}"):
            CONTRACT.run("Go.", model=AZURE, token_source=source, retries=0)
    with pytest.raises(TypeError, match=r"`token_source` must be a function, not a str$"):
        CONTRACT.run("Go.", model=AZURE, token_source=SECRET)
    with pytest.raises(outvet.UsageError, match="either a source of tokens, or a key"):
        CONTRACT.run("Go.", model=AZURE, token_source=cloud.issue, api_key=SECRET)
    assert not cloud.requests


def test_a_function_that_hangs_does_not_keep_the_process(cloud):
    program = """import time, outvet
contract = outvet.Contract.from_dict({"type": "object"})
try: contract.run("Go.", model="azure:m", token_source=lambda: time.sleep(99), time_budget=0.2)
except outvet.RunError: print("ended")"""
    with python("-c", program) as process:
        assert process.communicate(timeout=20) == ("ended\n", "")


def test_stored_replies_outlast_a_change_of_credentials(cloud):
    documents = {"a": "Size 2, 円."}
    CONTRACT.extract(documents, out="out", model=AZURE, bearer_token=cloud.issue())
    Path("prompts.jsonl").write_text('{"prompt": "Go."}\n')
    evaluation = ["eval", "contracts/size.json", "prompts.jsonl", "--out", "eval", "--model", AZURE, "--token-command"]
    assert command(*evaluation, f"echo {cloud.issue()}").returncode == 0
    paid = len(cloud.requests)
    again = CONTRACT.extract(documents, out="out", model=AZURE, token_source=cloud.issue, region="eu", project="p")
    assert command(*evaluation, "exit 1", "--region", "eu", "--project", "p").returncode == 0
    assert (again.failed, len(cloud.requests)) == (0, paid)
    assert CONTRACT.extract(documents, out="other", model=GEMINI, token_source=cloud.issue).failed == 0
    assert not any(b"issued-secret" in file.read_bytes() for file in Path().rglob("*") if file.is_file())
