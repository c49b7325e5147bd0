"""The samples are made up, and put together from pieces so that no scanner takes them for real."""

import base64
import json
import random
import re
from itertools import chain

import pytest

from index.text import secret_rules
from index.text.secrets import MASK, mask, mask_strictly
from tests.support.checks import everything_in, must_end

BODY = "Zq7Xw2Lp9Rk4Vn8Tb3Hy6Jd5Mc1Fg0Qs" + "W4eU7iOa"
KEY_LINE = "MIIEvQ" + BODY + "ADANBgkqhkiG9w0BAQ"
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))

PREFIXES = """sk- sk-ant-api03- sk-proj- sk_live_ sk_test_ rk_live_ whsec_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat-
    AIza ya29. GOCSPX- xoxb- xoxp- xapp- npm_ hf_ gsk_ r8_ sbp_ shpat_ lin_api_ dop_v1_ xai- pypi-AgE""".split()  # noqa: SIM905
TOKENS = [
    *(prefix + BODY for prefix in PREFIXES),
    *(prefix + BODY[:16].upper() for prefix in ("AKIA", "ASIA")),
    ".".join(["SG", BODY[:22], BODY]),
    ".".join(["eyJ" + BODY, "eyJ" + BODY, BODY]),
]
# In each of these, {} stands for the secret.
SETTINGS = [
    "password={}",
    "DB_PASSWORD={}",
    "passwd: {}",
    '"password": "{}"',
    '{{\\"password\\":\\"{}\\"}}',
    "password => '{}'",
    'password := "{}"',
    "the password is {}",
    "mysql --password={} shop",
    "mysql --password {} shop",
    "passphrase: {}",
    "SMTP_PASS={}",
    "client_secret={}&grant_type=code",
    "AWS_SECRET_ACCESS_KEY={}",
    "export AUTH_TOKEN='{}'",
    "//registry.example.com/:_authToken={}",
    "api_key = {}",
    'apiKey: "{}",',
    "X-Api-Key: {}",
    "Authorization: Bearer {}",
    "Authorization: Basic {}",
    "postgres://shop:{}@db.example.com/shop",
    "redis://:{}@cache.example.com",
    "https://hooks.slack" + ".com/services/{}",
    "סיסמה 密码 password={}",
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:10])
def test_a_token_is_masked_wherever_it_stands(token):
    for layout in ("{}", "use {} here", '["{}"]', "ключ:{}\n"):
        assert mask(layout.format(token)) == layout.format(MASK)


@pytest.mark.parametrize("escape", ["\\n", "\\t", "%20", "%3D"])
def test_a_token_is_masked_straight_after_an_escape(escape):
    assert mask(f"a{escape}{TOKENS[0]}") == f"a{escape}{MASK}"


@pytest.mark.parametrize("layout", SETTINGS)
def test_a_value_is_masked_by_its_name(layout):
    assert mask(layout.format(BODY)) == layout.format(MASK)


@pytest.mark.parametrize(
    "key",
    [
        f"{BEGIN}\n{KEY_LINE}\n{KEY_LINE}\n{END}",
        f"{BEGIN}\\n{KEY_LINE}\\n{KEY_LINE}\\n{END}",
        f"{BEGIN}\n{KEY_LINE}\n{KEY_LINE}",
        f"{BEGIN}\n     2→{KEY_LINE}\n     3→{KEY_LINE}",
        f"{KEY_LINE}\n{KEY_LINE}\n{END}",
        f"    41→{KEY_LINE}\n    42→{KEY_LINE}\n    43→{END}",
    ],
    ids=["whole", "in JSON", "start", "numbered start", "end", "numbered end"],
)
def test_a_private_key_is_masked_whole_or_in_part(key):
    masked = mask(f"Here it is:\n{key}\n\nWhy is it refused?")
    assert BODY not in masked
    assert masked.startswith("Here it is:")
    assert masked.endswith("Why is it refused?")


@pytest.mark.parametrize(
    "code",
    [
        "password = request.form['password']",
        "password = getpass()",
        "password: string;",
        "self.password = password",
        'PASSWORD="${DB_PASSWORD}"',
        "password: <your password>",
        "password_file = /run/secrets/db",
        "the password is wrong",
        "token = lexer.next_token()",
        "max_tokens=4096",
        "tokenizer: whitespace",
        "key = 'user_id'",
        "sorted(rows, key=lambda row: row.id)",
        "secret: process.env.SECRET",
        "Authorization: Bearer $TOKEN",
        "use bearer authentication",
        "https://example.com:8080/a@b",
        "git@example.com:shop/api.git",
        "task-management-system-overview-page",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "1b6f0c52-7d3e-4a91-8c44-5e2a9f10d7b3",
        "grep -r 'PRIVATE KEY' .",
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert mask(code) == code


@pytest.mark.parametrize(
    ("start", "unit"),
    [
        *(("", unit) for unit in ("password", "password=", "password ", "token:'", "key=", "://", "://a:", "bearer ")),
        *(("", unit) for unit in ("sk-", "SG.", "eyJ", "eyJaaaaaaaa.", "-")),
        *(
            ("", unit)
            for unit in ("mysql -p", "login ", "cookie: a=", "echo a-stdin ", "pass for a ", "key>", "key:\n")
        ),
        *(("", unit) for unit in ("sk-a-", ":@tcp(", "\\", "a1B ", "password is a ", "key='\\", "aB1/")),
        *((start, unit) for start in ("password=", "password: '", "cookie: a=", "://a:") for unit in ("a1", " ", "\\")),
        *(("", unit) for unit in ("- value: pass ", "cookie: a=b c;", "password: a[", "pass # ", "-password-stdin ")),
        *(("cookie: a=", unit) for unit in ("b; ", "b; c=", "b c")),
        ("bearer ", "a"),
        ("password is ", "a"),
        ("PRIVATE KEY ", "a "),
        ("PRIVATE KEY a", " "),
        *((BEGIN, unit) for unit in ("\n", "\n1", "1\t", "\nAAAA", "\na: ")),
    ],
    ids=lambda value: ascii(value[:16]),
)
def test_hostile_text_takes_linear_work(start, unit):
    with must_end():
        assert mask_strictly(start + unit * (100_000 // len(unit)) + "\n. The end").endswith("end")


@pytest.mark.parametrize(
    ("start", "unit"),
    [
        ("", "eyJ-"),
        ("-----BEGIN ", "PRIVATE KEY "),
    ],
)
def test_an_opening_that_repeats_and_never_closes_takes_linear_work(start, unit):
    with must_end():
        assert mask(start + unit * 100_000 + "\n. The end").endswith("end")


SECRET = "ghp_" + BODY
PLACES = {
    "prompt": lambda transcript: transcript.turn(f"use {SECRET}"),
    "reply": lambda transcript: transcript.assistant(f"I used {SECRET}"),
    "coloured": lambda transcript: transcript.turn(f"use \x1b[1m{SECRET[:4]}\x1b[0m{SECRET[4:]}"),
    "tool": lambda transcript: transcript.tool("Bash", {"command": f"login {SECRET}"}, f"welcome {SECRET}"),
    "file name": lambda transcript: transcript.write(f"/work/shop/{SECRET}.txt"),
    "name": lambda transcript: transcript.named(f"login {SECRET}"),
    "title": lambda transcript: transcript.record(type="ai-title", aiTitle=f"Log in with {SECRET}"),
    "branch": lambda transcript: transcript.user("go on", gitBranch=SECRET),
    "queue": lambda transcript: transcript.record(type="queue-operation", operation="enqueue", content=SECRET),
}


def test_two_private_keys_in_one_exchange_are_both_masked(chat, find, cache):
    transcript = chat("Show the keys")
    for line in (KEY_LINE[::-1], KEY_LINE):
        transcript.tool("Bash", {"command": "cat key"}, f"{BEGIN}\n{line}\n{END}")
    assert find("keys") == [transcript.id]
    assert BODY.lower() not in everything_in(cache)


def test_no_secret_reaches_the_cache_or_a_result(chat, search, cache):
    for put in PLACES.values():
        put(chat("Log in to the registry", "I saw a narwhal."))
    results = search("login use registry")["results"]
    stored = everything_in(cache)
    assert len(results) == len(PLACES)
    assert BODY not in json.dumps(results)
    assert "i saw a narwhal." in stored
    assert BODY.lower() not in stored


@pytest.mark.parametrize("place", ["prompt", "tool", "name", "queue"])
def test_no_secret_is_kept_for_reading_on(chat, find, cache, monkeypatch, place):
    monkeypatch.setattr("index.refresh.jobs.CONTINUE_FROM_BYTES", 0)
    transcript = PLACES[place](chat("Log in to the registry"))
    assert find("registry") == [transcript.id]
    assert BODY.lower() not in everything_in(cache)


@pytest.mark.parametrize(
    ("filler", "secret"),
    [
        ("some words ", f"{SECRET} "),
        ("NAME=value\n", f"GITHUB={SECRET}\n"),
        ('"name":"value",', f'"github":"{SECRET}",'),
        ("name: value\n", f"password: {BODY}\n"),
        ("word ", f"Authorization: Bearer {BODY} "),
        ("some words\n", f"{BEGIN}\n" + f"{KEY_LINE}\n" * 25 + f"{END}\n"),
    ],
    ids=["prose", "env file", "compact JSON", "named value", "named value in a long line", "private key"],
)
def test_clipping_tool_text_leaves_no_part_of_a_secret(chat, find, cache, filler, secret):
    """The secret slides through the places where long output is cut, whichever those are."""
    transcript, padding = chat("Show the settings"), filler * (2500 // len(filler))
    for distance in range(0, 2100, len(filler) * 2):
        near = padding[:distance]
        transcript.user("again").tool("Bash", {}, near + secret + padding)
        transcript.user("again").tool("Bash", {}, padding + secret + near)
    assert find("settings") == [transcript.id]
    stored = everything_in(cache)
    assert [piece for piece in (BODY[:12], BODY[-12:]) if piece.lower() in stored] == []


RANDOM = "q7Xk2" + "Vb9RtLm4Zp8WcY1nHs6DfJ3gKa5E"
HEX = "3f9a1c0de4b7" * 3


@pytest.mark.parametrize(
    ("layout", "value"),
    [
        ("deploy --token {}", HEX),
        ("Authorization: token {}", HEX),
        ("my api key is {}", HEX),
        ("credentials: {}", HEX),
        ("Cookie: session={}", HEX),
        ("aws configure set aws_secret_access_key {}", HEX),
        ("curl -u admin:{} example.com", "hunter2go"),
        ("mysql -u root -p{}", "hunter2go"),
        ("mysql -uroot -p{} shop", "12345"),
        ("postgres://app:{}@db.internal:5432/shop", "12/ab+Cd9"),
        ("Server=db;Uid=sa;Pwd={};Database=shop", "Winter is 2024"),
        ("sshpass -p {} ssh box", "hunter2go"),
        ("https://{}@example.com/x", HEX),
        ("DB_PWD={}", "hunter2go"),
        ("<password>{}</password>", "hunter2go"),
        ("**Password:** `{}`", "hunter2go"),
        ("API_KEY={}", "abc123def456"),
        ("SECRET_TOKEN={}", "correcthorsebattery"),
        ("client_secret: {}", "my-client-secret-value"),
        ("sk-ant-{}", "test-123456"),
        ("wandb login {}", HEX + "a1b2"),
        ("https://hooks.slack" + ".com/triggers/{}", "T01/123456/" + HEX),
        ("curl --user me:'{}' example.com", "swordfish"),
        ('smtp.login("me", "{}")', "pw"),
        ("get(url, auth=('me', '{}'))", "swordfish"),
        ('HTTPBasicAuth(user, "{}")', "swordfish"),
        ("bot 123456789:{}", "AAH" + BODY[:15] + "-" + BODY[15:31]),
    ],
)
def test_secrets_in_commands_and_prose_are_masked(layout, value):
    assert mask(layout.format(value)) == layout.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        f"commit {HEX}",
        "TestConvertSHA256RepoWithTagsAndNotesPreservesOrder",
        "accessToken: refreshedToken",
        "func TestGetGitAuthorWithLocalConfig and RunForAllStrategiesWithRepoEnv",
        "export class AddSharesTables1740250000000",
        "privateKey: Uint8Array",
        "the key `epic-3-retrospective`",
        "the key src/v2/checkout-flow.tsx",
        "passed: 12345678",
        "keyword: kubernetes1234567890",
        "docker run -u 1000:100000 image",
        "rollout-2026-08-27T15-30-00-a8382071-1572-433a-bbb4-b4c5c7df3d15.jsonl",
        "Test_ParseURL_WithIPv6-Host_HTTP2_x86_64",
        "toolu_01" + BODY[:22],
    ],
)
def test_what_only_looks_like_a_secret_stays(text):
    assert mask(text) == text


@pytest.mark.parametrize("token", secret_rules.TOKENS, ids=lambda token: token.issuer)
def test_each_token_rule_matches_its_sample(token):
    assert re.fullmatch(token.body, token.sample)
    for prefix in token.prefixes.split():
        assert mask(f"use {prefix}{token.sample} here") == f"use {MASK} here"


@pytest.mark.parametrize(("size", "hide"), [(32, mask), (24, mask), (16, mask_strictly)])
def test_a_random_run_may_span_dashes_and_underscores(size, hide):
    generator = random.Random(size)
    tokens = [base64.urlsafe_b64encode(generator.randbytes(size)).decode().rstrip("=") for _ in range(1000)]
    assert sum(token[-16:] in hide(f"try {token} now") for token in tokens) < {32: 10, 24: 25, 16: 50}[size]


@pytest.mark.parametrize(
    "rule",
    [*secret_rules.LINKS, secret_rules.VALUE_FIRST, *secret_rules.COMMANDS, *chain(*secret_rules.CONTEXTS.values())],
    ids=lambda rule: rule.name,
)
def test_each_value_rule_masks_its_sample(rule):
    text = rule.sample.replace("{}", HEX[1:13] if rule.sample.startswith("sk-") else HEX[1:25])
    assert re.search(rule.pattern, text, re.IGNORECASE)
    assert mask(text) == rule.sample.replace("{}", MASK)


PASSWORDS = ["hunter2go", "$ecr3t-Pa55", "*Tr0ub4dor", "p@ss/W0rd!x", "Winter2026", "x9#Lq(2vZ&k=7", "S3cure.Pass_1"]
PASSWORD_PLACES = r"""
DB_PASSWORD=§
export PGPASSWORD='§'
  POSTGRES_PASSWORD: §
      - MYSQL_ROOT_PASSWORD=§
ENV DB_PASSWORD §
spring.datasource.password=§
password = "§"
{"user": "me", "password": "§"}
{\"password\": \"§\"}
{\\\"dbPassword\\\":\\\"§\\\"}
auth: { user: 'me', pass: '§' }
'password' => '§',
$password = '§';
$env:DB_PASSWORD = "§"
os.environ["DB_PASSWORD"] = "§"
ENV['DB_PASSWORD'] ||= '§'
os.getenv("DB_PASSWORD", "§")
os.Setenv("DB_PASSWORD", "§")
props.setProperty("password", "§");
config.setPassword("§");
process.env.DB_PASSWORD ?? "§"
password: Optional[str] = "§"
password: SecretStr = SecretStr("§")
const dbPassword: string = '§';
const PASSWORD: &str = "§";
var password string = "§"
char password[] = "§";
#define WIFI_PASSWORD "§"
password = b"§"
Server=db;Uid=sa;Pwd=§;Database=shop
Data Source=db;User ID=sa;Password=§;Encrypt=true
ALTER USER shop WITH ENCRYPTED PASSWORD '§';
CREATE LOGIN shop WITH PASSWORD = N'§';
ALTER USER root IDENTIFIED WITH mysql_native_password BY '§';
- name: DB_PASSWORD⏎  value: "§"
    12→- name: DB_PASSWORD⏎    13→  value: §
- name: DB_PASSWORD\n  value: §\n- name: B
{"name": "DB_PASSWORD", "value": "§"}
{\"name\":\"DB_PASSWORD\",\"value\":\"§\"}
<add key="SmtpPassword" value="§" />
<name>db.password</name>⏎<value>§</value>
<key>Password</key><string>§</string>
<wsse:Password Type="text">§</wsse:Password>
<entry key="password">§</entry>
<password><![CDATA[§]]></password>
variable "db_password" {⏎  default = "§"
mysqldump -h db -uroot -p§ shop
mysql -u root -p'§'
mariadb --user=root --password=§ shop
podman login -u me -p '§' quay.io
docker login \⏎  -u me \⏎  -p §
az login --service-principal -u app -p § --tenant t
sqlcmd -S db -U sa -P "§"
mongosh -u me -p §
keytool -storepass § -list
curl --user me@example.com:§ https://example.com
requirepass §
machine example.com login me password §
postgres://shop:§@db/shop
smtps://me@example.com:§@smtp.example.com:465
Cookie: theme=§
Enter password: §
The password is §.
my password was "§" until today
the password for the admin user is §, I think
I changed the password to § yesterday
the root password is: §
**Password**: §
| password | § |
password: Annotated[str, Field(min_length=8)] = "§"
private readonly password?: string = '§';
public string Password { get; set; } = "§";
password = (⏎    "§"⏎)
password:⏎  §
DB_PASSWORD_READONLY=§
CREATE USER shop WITH PASSWORD⏎  '§';
ALTER USER shop WITH PASSWORD E'§';
- name: DB_PASSWORD # rotated⏎  value: §
- name: DB_PASSWORD⏎  value: >-⏎    §
{"Name": "/prod/db/password", "Type": "SecureString", "Value": "§"}
{"name": "DB_PASSWORD", "description": "for the shop", "value": "§"}
{"password": {"value": "§"}}
k8s/app.yaml:7:- name: DB_PASSWORD⏎k8s/app.yaml-8-  value: §
7:- name: DB_PASSWORD⏎8-  value: §
<string name=\"db_password\">§</string>
- value: §⏎  name: DB_PASSWORD
{"value": "§", "name": "DB_PASSWORD"}
<add value="§" key="DbPassword"/>
<password encrypted='false'>§</password>
<setting name="Password" serializeAs="String">⏎<value>§</value>
printf '§' | docker login -u me --password-stdin
docker login -u me --password-stdin <<< "§"
the password is actually §
the pw is §
""".strip().splitlines()


@pytest.mark.parametrize("place", PASSWORD_PLACES)
def test_any_password_is_masked_in_any_place(place):
    layout = place.replace("⏎", "\n")
    for password in PASSWORDS:
        assert mask(layout.replace("§", password)) == layout.replace("§", MASK)


@pytest.mark.parametrize(
    ("layout", "value"),
    [
        ("SECRET_KEY={}", "django-insecure-k2(v&x=9!q)w#t$7z^b+m@4e*r_8u%1y-c0p3a6s5d"),
        ("SECRET_KEY={}", "kq(vx9qwt7zbm4er8u1yc0p3a6s5d_kqvx9qwt7zbm4er8u1yc"),
        ("SECRET_KEY = '{}'", "(k2v&x=9!q)w#t$7z^b+m@4e*r_8u%1y-c0p3a6s5d"),
        ("SECRET_KEY={}", "$k2v&x=9!q)w#t$7z^b+m@4e*r_8u%1y-c0p3a6s5d"),
        ("AWS Secret Access Key [None]: {}", "wJalr/K7MDENG/bPxRfiCY+q2Lm9Zt0aBcD3eFgH"),
        ("AWS Secret Access Key [****************ab12]: {}", "/Jalr/K7MDENG/bPxRfiCY+q2Lm9Zt0aBcD3eFgH"),
        ("AWS Session Token [None]: {}", "FwoG/K7MDENG/bPxRfiCY+q2Lm9Zt0aBcD3eFgH"),
        ("Cookie: a={}", f"1; theme=dark; sid={HEX}"),
        ('{{"Cookie": "a={}"}}', f"1; sid={HEX}"),
        ("curl -b 'a={}' example.com", f"1; sid={HEX}"),
        ("headers['Authorization'] = 'Basic {}'", "dXNlcjpwYXNz"),
        ('{{\\"Authorization\\": \\"Basic {}\\"}}', "dXNlcjpwYXNz"),
        ('"auth": "{}"', "dXNlcjpwYXNzMTIz"),
        ("<apiKey>{}</apiKey>", HEX),
        ("- name: API_TOKEN\n  value: {}", HEX),
        ("password: {}", "swordfish"),
        ("Server=db;Password={};", "SuperSecret"),
        ("UID=sa;PWD={{{}}};", "p;w0rd12"),
        ("password = '{}'", "$ECRETPASS"),
        ("password={}", "Hello(World)9"),
        ("password: {}", "<k9Lm2xQ"),
        ("mongodb://shop:{}@db/shop", "$ecr3t/x"),
        ("Cookie: consent; a={}", "; sid=abc123def456"),
        ("password='{}'", "$uperSecret"),
        ("password: {}", "$uperSecret"),
        ("DB_PASSWORD={}", "*letmein"),
        ('password = "{}"', "it's a long phrase"),
        ("WITH PASSWORD '{}'", "swordfish"),
        ("WITH PASSWORD '{}'", "new-password"),
        ("ENV DB_PASSWORD {}\nRUN make", "swordfish"),
        ("Uid=sa;Pwd={};", "mango.tree"),
        ("password: {} and the user is bob", "swordfish"),
        ("the password is {}", "MyDogRex"),
        ("the password is `{}`", "swordfish"),
        ("SECRET_KEY={}", ")k%id3wi$pt=c125=dl9y&*5^_utrkw&7=_xf+1p(xgwp-ex*8"),
        ("SECRET_KEY = '{}'", "$(_%6^%y6c5z2yr@m454p$gj5hshz&j#7g*hsg34tm%3@y5k#l"),
        ("secret_key = {}", "p&ysy2=0=^i&o%)#%i)ly6y6oiuwesh2p4l4y)e^lt5+wy47pf"),
        ("postgres://shop:{}@db/shop", "%24ecret%21"),
        ("API_KEY_HEADER={}", HEX),
        ('"Authorization": "{}"', HEX),
        ('{{"Authorization": ["Basic {}"]}}', "dXNlcjpwYXNz"),
        ("- name: Authorization\n  value: Basic {}", "dXNlcjpwYXNz"),
        ('{{"name": "Cookie", "value": "a={}"}}', f"1; sid={HEX}"),
        ("Cookie: a={}", f'{{"b":1}}; name=Jo Doe; ai:user=2; sid={HEX}'),
        ("Cookie: a={}", f"%7B%22b%22; sid={HEX}"),
    ],
)
def test_keys_headers_and_odd_passwords_are_masked(layout, value):
    assert mask(layout.format(value)) == layout.format(MASK)


ORDINARY = r"""
tokenizer='bert-base-uncased-v2'
tokenizer_name: "xlm-roberta-base-2024"
password_hash: argon2id
PASSWORD_HASHER=pbkdf2_sha256
password_encoder: bcrypt-2b
password_reset_url = "/account/reset2"
password_min_length: 12
sk-learn-pipeline-feature-scaling
sk-image-segmentation-demo-v2
token_type: "bearer-v2-legacy"
secret_name: prod-db-credentials-2
secretName: tls-cert-2026
cache_key = "user-profile-v2"
STORAGE_KEY = 'theme-preference'
password = hashedPassword
password: user.password,
password = $this->password;
password: z.string().min(8)
password = input("Password: ") + "suffix"
{"password": "Password is required"}
fields = ["password", "username"]
Forgot password: click the link below
the password is hashed with argon2id
the password is base64-encoded
--- PASS: TestLogin2FA (0.01s)
bypass: cloudflare2
PWD=/home/dev/shop
mysql -h db -P3306 -u root -p shop
docker run -p 8080:80 login-service
mkdir -p login/pages
docker login -u me -p $REGISTRY_PASSWORD
password: ${{ secrets.DB_PASSWORD }}
password: ********
http://localhost:5173/@vite/client
postgres://shop:${PASSWORD}@db/shop
- name: DB_PASSWORD⏎  valueFrom:⏎    secretKeyRef:
author: jane1990doe
secretary: jane1990doe
token: refresh-token-v2
password: SecretStr
sk-learn-k8s-word2vec-pipeline
sk-learn-RandomForest-PCA-comparison
xoxo-hugs-and-kisses-valentine
password_changed_at: 2026-03-04T10:11:12Z
key_algorithm: ECDSA_P256_SHA256
ISSUE_KEY=PAY-20431
imagePullSecret: registry-creds
credentials: service-account-2.json
<a href="/forgot-password">Forgot?</a>
/etc/passwd: permission denied
required = ["DB_PASSWORD", "DB_HOST"]
{"name": "DB_PASSWORD", "valueFrom": "vault"}
- name: LOG_LEVEL⏎  value: verbose⏎- name: DB_PASSWORD⏎  valueFrom: vault
set DB_PASSWORD first
auth = base64.b64encode(pair).decode()
if not self.password:⏎    return
['AVContentKeyRequest', 'AVPictureInPictureController']
find /var/lib/mysql -name '*.ibd' -print
fix login and run claude -p "summarise the diff"
cookie: SameSite=Lax is the default
Authorization: Bearer access_token
the password is mandatory.
CHANGELOG.md | 144 ++++++++++++++++++++++++++++++++++++++++++++++
""".strip().splitlines()


@pytest.mark.parametrize("line", ORDINARY)
def test_ordinary_words_stay_even_for_a_model(line):
    text = line.replace("⏎", "\n")
    assert mask_strictly(text) == text


@pytest.mark.parametrize(
    ("layout", "value"),
    [
        ("the password is {}.", "swordfish"),
        ("log in as admin / {} please", "Winter2026!"),
        ("use {} as the password", "hunter2go"),
        ("пароль {}", "hunter2go"),
        ("try {} instead", HEX[:32]),
        ("try {} instead", "wJalr/K7MDENG/bPxRfiCY+q2Lm9Zt0aBcD3eFgH"),
        ("try {} instead", RANDOM[:22]),
    ],
)
def test_a_model_does_not_see_what_only_might_be_a_secret(layout, value):
    text = layout.format(value)
    assert (mask(text), mask_strictly(text)) == (text, layout.format(MASK))


@pytest.mark.parametrize("word", ["LOGIN", "log in", "logged in", "LOGİN", "SİGN İN", "logın", "ПАРОЛЬ"])
def test_a_login_word_counts_in_any_case(word):
    assert mask_strictly(f"{word} Tr0ub4dor9x") == f"{word} {MASK}"
