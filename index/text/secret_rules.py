"""Where secrets are found, in three tables. The tests check each rule against its sample.

1. `TOKENS`: a secret that begins with its issuer's prefix.
2. `NAMES` and `LINKS`: a name such as DB_PASSWORD, what joins it to its value, and the value. `secrets.py` then judges
   whether that is a secret or only code.
3. `CONTEXTS`: a place that holds a secret whatever it looks like, such as a URL or a command.

In a sample, `{}` stands for the secret. Every repeat is bounded or possessive, so matching takes linear time.
"""

import re

from msgspec import Struct


class Token(Struct, frozen=True):
    issuer: str
    prefixes: str
    """Plain text, with spaces between them."""
    body: str = r"[A-Za-z0-9]{28,}"
    sample: str = "A1" * 20
    """An example of the body, for the tests."""


class Rule(Struct, frozen=True):
    name: str
    pattern: str
    sample: str
    keywords: tuple[str, ...] = ()
    """If there are any, the pattern is tried only on a text that holds one of them."""


# ---- 1. Tokens ----

# Several parts, two of them plain words and none long enough to be a key: sk-learn-k8s-PCA-demo.
_NAME_WITH_TWO_WORDS = (
    r"(?=(?:[\w-]{0,60}?(?<=[-_])[A-Za-z][a-z]{3,20}+(?![A-Za-z0-9])){2})"
    r"(?:[-_]{0,2}+(?:(?:[A-Z]?[a-z]{3,20}+){1,4}|[A-Za-z0-9]{1,11}+)(?![A-Za-z0-9])){2,30}+(?![\w-])"
)
# Only short words and numbers: sk-ui-v2-for-web-3.
_NAME_OF_SHORT_WORDS = r"(?:-?(?:[A-Za-z][a-z]{0,14}+\d{0,3}+|\d{1,4}+)(?![A-Za-z0-9])){1,30}+(?![\w-])"
_NOT_A_NAME = rf"(?!{_NAME_WITH_TWO_WORDS}|{_NAME_OF_SHORT_WORDS})"
_WITH_DASHES = rf"{_NOT_A_NAME}[\w-]{{20,}}"
_WITH_DOTS = rf"{_NOT_A_NAME}[\w-]{{16,}}(?:\.[\w-]{{8,}})*"
_HEX = r"[0-9A-Fa-f]{32,}"

TOKENS = (
    Token("OpenAI, Anthropic", "sk-", _WITH_DASHES),
    Token("model hosts", "hf_ api_org_ gsk_ r8_ xai- pplx-"),
    Token("Stripe", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_", r"[A-Za-z0-9]{10,}"),
    Token(
        "Square, Shippo, Duffel", "sq0atp- sq0csp- shippo_live_ shippo_test_ duffel_live_ duffel_test_", _WITH_DASHES
    ),
    Token("Flutterwave", "FLWSECK- FLWSECK_TEST-", r"[A-Za-z0-9]{12,}(?:-X)?"),
    Token("GitHub", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"[A-Za-z0-9]{20}\w*"),
    Token("GitLab", "glpat- glrt- gldt- glptt- glcbt- glffct- glft- glimt- glagent- gloas- glsoat-", r"[\w-]{16,}"),
    Token("GitLab runners, Sourcegraph, Sentry, Grafana", "GR1348941 sgp_ sntryu_ glsa_", _WITH_DASHES),
    Token("AWS", "AKIA ASIA ABIA ACCA A3T", r"[A-Z0-9]{16,}"),
    Token("Alibaba", "LTAI", r"[A-Za-z0-9]{20,}"),
    Token("Google", "AIza ya29. GOCSPX-", r"[\w-]{20,}"),
    Token("Slack", "xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-", r"(?![a-z-]++(?!\w))[A-Za-z0-9-]{15,}"),
    Token("package registries", "npm_ rubygems_ CLOJARS_"),
    Token("PyPI, Docker", "pypi-AgE dckr_pat_", r"[\w-]{24,}"),
    Token("Shopify", "shpat_ shpss_ shpca_ shppa_"),
    Token("Supabase, DigitalOcean, Prefect, Infracost", "sbp_ dop_v1_ doo_v1_ dor_v1_ pnu_ ico-"),
    Token("Notion, Linear, ReadMe, Adobe, EasyPost", "ntn_ lin_api_ rdme_ p8e- EZAK EZTK"),
    Token("Databricks, Pulumi, Twilio, 42", "dapi pul- SK s-s4t2ud- s-s4t2af-", _HEX),
    Token("New Relic, Octopus", "NRAK- NRII- NRJS- API-", r"(?=\w*\d)[A-Za-z0-9]{19,}"),
    Token("Heroku, Fly, Scalingo, Postman, Brevo, Frame.io", "HRKU- fo1_ tk-us- PMAK- xkeysib- fio-u-", _WITH_DASHES),
    Token("PlanetScale, Dynatrace", "pscale_tkn_ pscale_oauth_ pscale_pw_ dt0c01.", _WITH_DOTS),
    Token("SettleMint", "sm_aat_ sm_pat_ sm_sat_", r"[A-Za-z0-9]{16,}"),
    Token("Vault, Terraform, Doppler", "hvs. hvb. atlasv1. dp.pt. dp.st. dp.sa.", r"[\w.-]{24,}"),
    Token("age", "AGE-SECRET-KEY-"),
    Token("1Password", "A3-", r"[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}", "A1A1A1" + "-A1A1A" * 5),
    Token("Cloudflare", "v1.0-", r"[0-9a-f]{24}-[0-9a-f]{100,}", "a1" * 12 + "-" + "a1" * 73),
    Token("SendGrid", "SG.", r"[\w-]{16,}\.[\w-]{16,}", "A1" * 11 + "." + "A1" * 11),
    Token("Discord", "M N O", r"[\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}", "A1" * 12 + ".A1A1A1." + "A1" * 14),
    Token("JWT", "eyJ", r"[\w-]{8,4000}+\.[\w-]{8,}\.[\w-]{8,}", "A1A1A1A1.A1A1A1A1.A1A1A1A1"),
)

# ---- 2. Names and their values ----

# After a name in a sentence or in code comes a stop or an ordinary word, and no value: "the key point", "token.text".
_WORD_OF_A_LINK = r"(?:is|was|for|of|on|to|in|i|we|or|as|string|should|will) "
_PROSE = rf"[.;/)]|,(?!\s*+(?:parameter)?value)| (?!{_WORD_OF_A_LINK})[a-z]{{1,11}}+[ .,\n]"
# Nor is a count a secret: "input_tokens": 512.
_COUNT = r"""(?: count)?[\\"]{0,8}+[:=>] ?\d{1,7}+[\s,}<]"""
_MAY_HAVE_VALUE = rf"(?!\w*+(?:{_PROSE}|{_COUNT}))"
# A keyword in a name that may be a secret's, and what must follow it. These see the text in lower case.
NAMES = {
    "pass": r"(?!ed|es|ing)",
    "pw": "",
    "key": rf"(?!word|board|bind){_MAY_HAVE_VALUE}",
    "token": rf"(?!is|iz){_MAY_HAVE_VALUE}",
    "secret": _MAY_HAVE_VALUE,
    "credential": _MAY_HAVE_VALUE,
    "auth": r"""(?=(?:orization)?[\\"']{0,8} ?[:=])""",
}
# Before a keyword, these are part of the name in spite of the space: "Access Key".
NAME_QUALIFIERS = ("access ", "api ", "secret ", "private ")

# An opening quote, which JSON within JSON may have escaped several times.
_QUOTE = r"""\\{0,7}["'`“‘]"""
# What may close a name: a quote, a bracket or Markdown's stars.
_CLOSE = r"""(?:\\{0,7}["'`”’]|[\]*]){0,3}"""
_ = r"[ \t]{0,40}+"
# White space over lines, also as JSON escapes it and with the margin that a viewer, grep or diff gives a line.
_MARGIN = r"(?:[\w./-]{1,200}\.\w{1,5}+[-:](?:\d{1,6}[-:])?|\d{1,6}[-:](?!\w)|[+-])"
_BREAK = rf"(?:(?:\n|\\n){_MARGIN}|\s|\\[nrt]|\d{{1,6}}[→\t]){{0,80}}+"
# Up to the quote of a string: b"…", SecretStr("…").
_STRING_START = rf"(?:(?:Secret\w{{0,6}}|String::from|ConvertTo-SecureString)[( ]|[rbfuLN@]|\({_BREAK})?(?={_QUOTE})"
# A type annotation: str, Optional[str], &'static str.
_TYPE = r"[&\w](?:[\w.<>|?' \]]|\[[^\]\n]{0,80}+){0,30}?"
# What may stand between the name and the value of a pair: a comment, and a few other fields.
_ASIDE = (
    rf"(?:#[^\n\\]{{0,200}}+{_BREAK})?"
    rf"(?:(?:--type |(?:{_QUOTE})?(?!name|key|value|default)\w{{1,20}}+{_CLOSE}{_}[:=]{_})"
    rf"""(?:\\{{0,7}}"[^"\n]{{0,200}}+"|\w{{1,20}}+),?{_BREAK}){{0,3}}"""
)

_FLAG_ENDINGS = ("-password", "-passwd", "-passphrase", "-pass", "storepass", "keypass", "requirepass")


def _after(texts: tuple[str, ...]) -> str:
    """A pattern for the place just after any of these."""
    return "(?:" + "|".join(f"(?<={re.escape(text)})" for text in texts) + ")"


# What joins such a name to its value, in the order tried. Links up to "flag" are certain; the rest may be prose.
LINKS = (
    Rule("default", rf"{_CLOSE}\)?(?::-|{_}(?:\|\||\?\?|or ){_}(?={_QUOTE}))", "env.DB_PASSWORD || '{}'"),
    Rule(
        "typed",
        rf"(?:{_}\??:{_}{_TYPE}| (?:as )?string|\[\d{{0,4}}\]| \{{ get;[^}}\n]{{0,20}}\}}){_}={_}"
        rf"(?:Field\((?:default=)?)?{_STRING_START}",
        'password: str = "{}"',
    ),
    Rule("comparison", rf"{_CLOSE}{_}[=!]==?{_}(?={_QUOTE})", "if password == '{}':"),
    Rule("prompt", rf"(?: \[[^\]\n]{{0,40}}\]| \([^)\n]{{0,40}}\)| for '[^'\n]{{1,80}}'):{_}", "Password [None]: {}"),
    Rule("block", rf":{_}[|>][+-]?(?=\s|\\n){_BREAK}", "password: |\n  {}"),
    Rule(
        "assignment",
        rf"{_CLOSE}{_}(?:=>|(?:[:?]|\|\|)=|<-|[=：]|:(?!:))(?:\*\*(?= ))?{_}"
        rf"(?:{_BREAK}(?={_QUOTE}[^\s:]{{4,400}}+(?!:))|{_STRING_START}"
        rf"|\{{{_BREAK}{_QUOTE}value{_QUOTE}:{_}|(?<=:)\r?\n +(?=[^\s:]{{4,400}}+(?:\r?\n|$)))?",
        "os.environ['API_KEY'] = '{}'",
    ),
    Rule(
        "pair",
        rf"{_CLOSE}(?:,| \{{)?{_BREAK}{_ASIDE}(?:(?:--)?|{_QUOTE})(?:(?:Parameter)?value|default|secret-string|body)"
        rf"{_CLOSE}(?:{_}[:=]| ){_}(?:[|>][+-]?(?=\s|\\n){_BREAK})?",
        "- name: DB_PASSWORD\n  value: {}",
    ),
    Rule(
        "element",
        rf"""(?:</(?:name|key)|{_CLOSE}(?: [\w:]{{1,30}}={_QUOTE}[^"']{{0,200}}["']){{0,4}})>"""
        rf"(?:{_BREAK}<(?:value|string)>)?{_BREAK}(?:<!\[CDATA\[)?(?=[^<\n]{{1,400}}+{_BREAK}</)",
        "<password>{}</password>",
    ),
    Rule("flag", rf"{_after(_FLAG_ENDINGS)} (?!-)", "--password {}"),
    Rule("argument", rf"(?:{_QUOTE}\]?\)?(?:,|\.\w{{4,9}}\()|\(){_}(?={_QUOTE})", "define('DB_PASSWORD', '{}');"),
    Rule(
        "sentence",
        r"[`*]{0,2}(?: (?:for|of|on|to|in|I|we)(?: [^\s:]{1,40}+){1,5}?| here| now)?"
        r"(?:(?: (?:is|was|to|should be|will be|ist|est?)|['’]s)"
        r"(?: (?:now|still|just|[a-z]{3,10}ly))?(?: set to| changed to)?:?|:| [-–—→=]| ->)"
        r"\s{1,4}+(?:\*\*)?",
        "the password for the staging box is {}",
    ),
    Rule(
        "space",
        rf"[`*]{{0,2}}(?:[ \t]{{1,40}}+(?:\| {_}|[EN](?='))?|:{_BREAK}|\r?\n{_}(?='\S{{4,200}}'[;\s]))"
        rf"(?={_QUOTE}|\S{{0,40}}[\d!@#$%^&]|(?-i:(?<=[A-Z] ))\S{{4,80}}+(?! ))",
        "CREATE ROLE shop WITH PASSWORD '{}';",
    ),
)
# A pair that opens with its value. It matches up to the value, as a link does.
VALUE_FIRST = Rule(
    "pair",
    rf"(?:- |\{{{_BREAK}|(?<=\w) )(?:{_QUOTE})?value{_CLOSE}{_}[:=]{_}(?=\S{{4,200}}+{_BREAK}"
    rf"(?<![+-] )(?:{_QUOTE})?(?:name|key){_CLOSE}{_}[:=]{_}(?:{_QUOTE})?(?P<name>[\w./-]{{1,60}}+))",
    "- value: {}\n  name: DB_PASSWORD",
)
# Before a name, these make the space after it an assignment.
SETS_VARIABLE = r"(?:ENV|[Ss]et[Ee]nv|setx|set -[gUx]{1,3}) +$"
CERTAIN_LINKS = frozenset(
    {"default", "typed", "comparison", "prompt", "block", "assignment", "pair", "element", "flag", "variable"}
)

# ---- 3. Contexts. These see the text in lower case. ----

# The rest of a shell command, over continued lines, and one of its words.
_ARGUMENTS = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?"
# A flag among the next two words tells a command from a sentence that has its name.
_AS_COMMAND = r"""(?=[\w.]{0,12}+["']?(?: ++\S{1,200}+)? ++[-\\])"""
_WORD = r"""(?P<quote>\\{0,7}["'])?(?P<value>(?(quote)[^\n]{3,200}?(?=(?P=quote))|(?!-)(?:(?!\\n)[^\s"'`]){3,200}))"""
# A word that is piped into a command that reads a password.
_PIPED_WORD = rf"""{_WORD}[\\"']{{0,8}} ?\| ?(?:sudo -s|{_ARGUMENTS}(?:password-stdin|--with-token))"""
# After a host's colon, a port or a variable that holds one.
_PORT = r"""(?:\d{1,5}|\$?\{[^}\s]{0,40}\}|\$\w{0,40}port)[/?#,')\\]"""
_DATABASE_SCHEMES = ("postgres://", "sql://", "mongodb://", "+srv://", "redis://", "rediss://", "amqp://", "amqps://")

_COOKIE_NAME = r"(?:[\w.-]{1,60}+; ){0,3}[\w.:$%\[\]-]{1,60}+="
# A value may hold spaces and quotes if another cookie follows it.
_COOKIES = (
    rf"""{_COOKIE_NAME}(?![\s"'`\\]|$)(?P<value>(?:[^\n;'`]{{0,2000}}+; {{0,2}}{_COOKIE_NAME}){{0,60}}+"""
    r"""(?:[^\s"'`;\\]|(?<==)\\?"[^\s"]{0,400}"){0,2000}+)"""
)
# What joins a header's name to its value: as HTTP has it, as an argument, in a list, or in a name and value pair.
_HEADER_LINK = (
    rf"""[\\"'\]]{{0,9}}(?:,?{_BREAK}[\\"']{{0,8}}value[\\"']{{0,8}})?(?: ?(?:=>|[:=,]))? {{0,9}}\[?f?[\\"'`]{{0,8}}"""
)

_URLS = (
    Rule(
        "URL",
        rf"""://(?!git@)[^\s/:"'\[]{{0,200}}+:(?!{_PORT})(?P<value>[^\s"]{{1,200}}?)@(?![^\s"',?]{{0,100}}@)""",
        "smtp://me@example.com:{}@mail.example.com",
        ("@",),
    ),
    Rule(
        "database URL, whose password may begin like a port",
        rf"""://{_after(_DATABASE_SCHEMES)}[\w-]{{0,60}}+:(?P<value>\w[^\s"'@=]{{2,100}}+)@""",
        "postgres://app:{}@db/shop",
        ("@",),
    ),
    Rule("URL token", r"://(?P<value>\w{20,200}+)@", "https://{}@example.com/x", ("@",)),
    Rule(
        "webhook",
        r"://(?:hooks\.slack\.com/(?:services|workflows|triggers)/|discord(?:app)?\.com/api/webhooks/"
        r"|[\w-]{1,60}+\.webhook\.office\.com/webhookb2/|api\.telegram\.org/bot)(?P<value>[\w/:@+-]{20,})",
        "https://discord.com/api/webhooks/{}",
    ),
    Rule("signed URL", r"&(?:sig|x-\w{3,4}-signature)=(?P<value>[\w%+/=-]{20,})", "https://a.example/?v=1&sig={}"),
)
_CLIENTS_WITH_P = ("login", "sshpass", "mongo", "sqlcmd", "bcp", "mosquitto_", "cqlsh", "cypher-shell", "7z")
COMMANDS = (
    # In lower case, -p is also the flag for a port, such as 3306, and the start of find's -print.
    Rule(
        "MySQL",
        rf"(?:mysql|mariadb)(?:-dump)?{_AS_COMMAND}{_ARGUMENTS} -p"
        rf"(?!\d{{0,2}}3[03]\d{{1,3}}\b|\d{{2,5}}:|(?:rint0?|rune|erm|ath)(?!\S)){_WORD}",
        "mysql -uroot -p{} shop",
        ("mysql", "mariadb"),
    ),
    Rule(
        "-p",
        rf"(?:{'|'.join(_CLIENTS_WITH_P)})(?:sh|dump|restore|export|import|pub|sub)?"
        rf"(?= ){_AS_COMMAND}{_ARGUMENTS} -p[ =]?(?!\d{{2,5}}\b){_WORD}",
        "docker login -u me -p {} ghcr.io",
        _CLIENTS_WITH_P,
    ),
    Rule("-u and -p", rf" -u ?[a-z][\w.@-]{{0,60}} -p(?!\d){_WORD}", "db -u root -p{}", (" -u",)),
    Rule(
        "user:password",
        r""" (?:-u|--user|--proxy-user|--auth)[ =]?\\?["']?(?!\d{1,9}:)[\w.@\\-]{1,60}+["']?[:%]["']?"""
        r"""(?P<value>(?!//)[^\s"']{2,200})""",
        "curl -u admin:{} example.com",
        (" -u", " --user", " --proxy-user", " --auth"),
    ),
    Rule("curl cookies", rf"""curl {_ARGUMENTS}-b \\?["']?{_COOKIES}""", "curl -b 'theme={}' example.com", (" -b ",)),
    Rule("Redis", rf"redis-cli{_ARGUMENTS} -a {_WORD}", "redis-cli -h db -a {} ping", ("redis-cli",)),
    Rule("LDAP", rf"ldap[a-z]{{3,6}}{_ARGUMENTS} -w {_WORD}", "ldapsearch -x -w {}", (" -w ",)),
    Rule(
        "htpasswd",
        rf"htpasswd -\w{{0,4}}b\w{{0,4}}(?: \S{{1,80}}){{1,2}} {_WORD}",
        "htpasswd -b users me {}",
        ("htpasswd",),
    ),
    Rule(
        "echo, printf",
        rf"""(?:echo(?: -n)?|printf(?: ["']?%s["']?)?) {_PIPED_WORD}""",
        "echo {} | docker login -u me --password-stdin",
        ("sudo -s", "password-stdin", "--with-token"),
    ),
    Rule(
        "here-string",
        rf"-password-stdin{_ARGUMENTS}<<< ?{_WORD}",
        "docker login --password-stdin <<< {}",
        ("password-stdin",),
    ),
)
# A user's name and a password, as the two strings in a call or a tuple.
_USER_AND_PASSWORD = (
    r"""\(\s{0,20}(?:\\{0,7}["'][^\s"']{1,80}+["']|[a-z_.]{0,30}(?:user|username|email)),\s{0,20}"""
    r"""(?P<quote>\\{0,7}["'])(?P<value>\S{2,200}?)(?P=quote)\s{0,20}"""
)
_AUTH = (
    Rule(
        "Authorization",
        rf"authorization(?! basic [a-z]+\b){_HEADER_LINK}(?:basic|bearer|token|bot|api-?key) "
        r"(?P<value>(?!authenticat|credential|token|[a-z_]{0,20}_token\b)[\w.~+/=:-]{8,})",
        '"Authorization": "Basic {}"',
    ),
    Rule("auth pair", rf"auth(?:enticate| ?= ?)?{_USER_AND_PASSWORD}\)", 'get(url, auth=("me", "{}"))'),
)
_LOGIN = (
    Rule("login call", rf"login{_USER_AND_PASSWORD}[,)]", 'smtp.login("me", "{}")'),
    Rule("login with a key", r"login(?: --[\w-]{1,20}){0,3} (?P<value>(?:local-)?[0-9a-f]{24,})\b", "wandb login {}"),
)
_BEARER = Rule("Bearer", r"bearer (?P<value>(?=[\w.~+/-]{0,200}[\d=])[\w.~+/=-]{12,})", "Bearer {}")
_COOKIE = Rule(
    "Cookie",
    rf"cookies?(?! \w|, \w){_HEADER_LINK}(?<!\w)(?!samesite=|httponly=|secure=|max-age=){_COOKIES}",
    "Cookie: theme={}",
)
_SQL = Rule(
    "SQL",
    rf"""identified (?:with \w{{1,40}} )?by (?=\\{{0,7}}["']|\S{{0,40}}[\d;])(?!\d+-[a-z]){_WORD}""",
    "CREATE USER shop IDENTIFIED BY '{}'",
)

# The commands are tried only on a text that holds one of these.
FLAGS = (
    " -p",
    " -u",
    " -a ",
    " -b",
    " -cb",
    " -nb",
    " -s",
    " -w ",
    " --user",
    " --proxy-user",
    " --auth",
    " --password-stdin",
    " --with-token",
)

# By a keyword that the text must hold. Looking for keywords is much of the work, so there are few.
CONTEXTS = {
    "://": _URLS,
    "auth": _AUTH,
    "login": _LOGIN,
    "bearer ": (_BEARER,),
    "cookie": (_COOKIE,),
    "identified ": (_SQL,),
    "sk-ant-": (Rule("short Anthropic key", r"sk-ant-(?P<value>[\w-]{8,})", "sk-ant-{}"),),
    "@": (Rule("Go DSN", r":(?P<value>[^\s:]{3,100})@tcp\(", "shop:{}@tcp(db:3306)/shop", ("@tcp(",)),),
    "~": (Rule("Azure client secret", r"\dq~(?P<value>[\w~.-]{24,})", "abc8Q~{}", ("q~",)),),
}
