"""Where secrets are found: tables of name, pattern and sample. The tests check each pattern against its sample.

A sample of a value has `{}` where the secret stands. Every repeat is bounded or possessive, so matching is linear.
"""

from typing import NamedTuple


class Rule(NamedTuple):
    name: str
    pattern: str
    sample: str


# Tokens with a known prefix, which is the sample. No pattern starts with a group: `re` rejects a literal faster.
_BODY = r"[A-Za-z0-9]{28,}"
# A name such as sk-learn-k8s-PCA-demo: several parts, two of them plain words, and none long enough to be a key.
_WORDS = (
    r"(?=(?:[\w-]{0,60}?(?<=[-_])[A-Za-z][a-z]{3,20}+(?![A-Za-z0-9])){2})"
    r"(?:[-_]{0,2}+(?:(?:[A-Z]?[a-z]{3,20}+){1,4}|[A-Za-z0-9]{1,11}+)(?![A-Za-z0-9])){2,30}+(?![\w-])"
    r"|(?:-?(?:[A-Za-z][a-z]{0,14}+\d{0,3}+|\d{1,4}+)(?![A-Za-z0-9])){1,30}+(?![\w-])"
)
TOKENS = (
    Rule("OpenAI, Anthropic", rf"sk-(?!{_WORDS})[\w-]{{20,}}", "sk-proj-"),
    Rule("Stripe", r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}", "sk_live_"),
    Rule("Stripe webhook", r"whsec_[A-Za-z0-9]{16,}", "whsec_"),
    Rule("GitHub", r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}", "ghp_"),
    Rule("GitLab", r"gl(?:pat|rt|dt|ptt)-[\w-]{16,}", "glpat-"),
    Rule("AWS", r"A[KS]IA[A-Z0-9]{16,}", "AKIA"),
    Rule("Google", r"AIza[\w-]{30,}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}", "AIza"),
    Rule("Slack", r"x(?:ox[abceoprs]|app)-(?![a-z-]++(?!\w))[A-Za-z0-9-]{15,}", "xoxb-"),
    Rule("npm, Notion", rf"n(?:pm|tn)_{_BODY}", "npm_"),
    Rule("model hosts", rf"hf_{_BODY}|gsk_{_BODY}|r8_{_BODY}|xai-{_BODY}|pplx-{_BODY}", "hf_"),
    Rule("Supabase, Shopify, Linear", rf"s(?:bp|hpat|hpss|hpca)_{_BODY}|lin_api_{_BODY}", "sbp_"),
    Rule("DigitalOcean, Databricks", rf"do[opr]_v1_{_BODY}|dapi[a-f0-9]{{32}}", "dop_v1_"),
    Rule("PyPI, Vault, Docker", r"pypi-AgE[\w-]{30,}|hv[sb]\.[\w-]{24,}|dckr_pat_[\w-]{24,}", "pypi-AgE"),
    Rule("SendGrid", r"SG\.[\w-]{16,}\.[\w-]{16,}", "SG.aaaaaaaaaaaaaaaa."),
    Rule("JWT", r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.[\w-]{8,}\.[\w-]{8,}", "eyJaaaaaaaa.eyJaaaaaaaa."),
)

_NOT_IN_PROSE = (
    r"(?!\w*+(?:[.;/)]|,(?!\s*+(?:parameter)?value)| (?!(?:is|was|for|of|on|to|in|i|we|or|as|string|should|will) )"
    r"[a-z]{1,11}+[ .,\n]))"
)
# Part of a name that may be a secret's, in lower case. Each starts with a literal, which `re` finds fastest.
NAME_HINTS = (
    r"p(?:ass(?!e[ds]|ing)(?<!--- pass)|w)",
    rf"ke(?:y(?![wb])|n(?<=token)(?!i[sz])){_NOT_IN_PROSE}",
    rf"cre(?:t|dential){_NOT_IN_PROSE}",
    r"""uth(?<=auth)(?=(?:orization)?[\\"']{0,8} ?[:=])""",
)

_QUOTE = r"""\\{0,7}["'`“‘]"""
_CLOSE = r"""(?:\\{0,7}["'`”’]|[\]*]){0,3}"""
_ = r"[ \t]{0,40}+"
# White space over lines, also as JSON escapes it and with the margin that a viewer, grep or diff gives a line.
_MARGIN = r"(?:[\w./-]{1,200}\.\w{1,5}+[-:](?:\d{1,6}[-:])?|\d{1,6}[-:](?!\w)|[+-])"
_BREAK = rf"(?:(?:\n|\\n){_MARGIN}|\s|\\[nrt]|\d{{1,6}}[→\t]){{0,80}}+"
_STRING_START = rf"(?:(?:Secret\w{{0,6}}|String::from|ConvertTo-SecureString)[( ]|[rbfuLN@]|\({_BREAK})?(?={_QUOTE})"
_TYPE = r"[&\w](?:[\w.<>|?' \]]|\[[^\]\n]{0,80}+){0,30}?"
# What may stand between the name and the value of a pair: a comment, and a few other fields.
_ASIDE = (
    rf"(?:#[^\n\\]{{0,200}}+{_BREAK})?"
    rf"(?:(?:--type |(?:{_QUOTE})?(?!name|key|value|default)\w{{1,20}}+{_CLOSE}{_}[:=]{_})"
    rf"""(?:\\{{0,7}}"[^"\n]{{0,200}}+"|\w{{1,20}}+),?{_BREAK}){{0,3}}"""
)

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
    Rule("flag", r"(?:(?<=-password)|(?<=-passwd)|(?<=-passphrase)|(?<=-pass)|(?<=[ey]pass)) (?!-)", "--password {}"),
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

# The rest of a shell command, over continued lines, and one of its words.
_ARGUMENTS = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?"
# A flag among the next two words tells a command from a sentence that has its name.
_AS_COMMAND = r"""(?=[\w.]{0,12}+["']?(?: ++\S{1,200}+)? ++[-\\])"""
_WORD = r"""(?P<quote>\\{0,7}["'])?(?P<value>(?(quote)[^\n]{3,200}?(?=(?P=quote))|(?!-)(?:(?!\\n)[^\s"'`]){3,200}))"""
_PIPED_WORD = rf"""{_WORD}[\\"']{{0,8}} ?\| ?(?:sudo -s|{_ARGUMENTS}(?:password-stdin|--with-token))"""
_PORT = r"""(?:\d{1,5}|\$?\{[^}\s]{0,40}\}|\$\w{0,40}port)[/?#,')\\]"""
_DATABASE_SCHEMES = ("postgres", "sql", "mongodb", "mongodb.srv", "redis", "rediss", "amqp", "amqps")
_AFTER_DATABASE_SCHEME = "|".join(f"(?<={scheme}://)" for scheme in _DATABASE_SCHEMES)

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
    ),
    Rule(
        "database URL, whose password may begin like a port",
        rf"""://(?:{_AFTER_DATABASE_SCHEME})[\w-]{{0,60}}+:(?P<value>\w[^\s"'@=]{{2,100}}+)@""",
        "postgres://app:{}@db/shop",
    ),
    Rule("URL token", r"://(?P<value>\w{20,200}+)@", "https://{}@example.com/x"),
    Rule(
        "webhook",
        r"://(?:hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/|api\.telegram\.org/bot)"
        r"(?P<value>[\w/:-]{20,})",
        "https://discord.com/api/webhooks/{}",
    ),
    Rule("signed URL", r"&(?:sig|x-\w{3,4}-signature)=(?P<value>[\w%+/=-]{20,})", "https://a.example/?v=1&sig={}"),
)
_COMMANDS = (
    # In lower case, -p is also the flag for a port, such as 3306.
    Rule(
        "MySQL",
        rf"m(?:ysql|ariadb)(?:-dump)?{_AS_COMMAND}{_ARGUMENTS} -p"
        rf"(?!\d{{0,2}}3[03]\d{{1,3}}\b|\d{{2,5}}:|(?:rint0?|rune|erm|ath)(?!\S)){_WORD}",
        "mysql -uroot -p{} shop",
    ),
    Rule(
        "-p",
        rf"(?:login|sshpass|mongo(?:sh|dump|restore|export|import)?|sqlcmd|bcp|mosquitto_.ub|cqlsh|cypher-shell|7z)"
        rf"(?= ){_AS_COMMAND}{_ARGUMENTS} -p[ =]?(?!\d{{2,5}}\b){_WORD}",
        "docker login -u me -p {} ghcr.io",
    ),
    Rule("-u and -p", rf"-u(?<= -u) ?[a-z][\w.@-]{{0,60}} -p(?!\d){_WORD}", "db -u root -p{}"),
    Rule(
        "user:password",
        r"""-(?<= -)(?:u|-user|-proxy-user|-auth)[ =]?\\?["']?(?!\d{1,9}:)[\w.@\\-]{1,60}+[:%]"""
        r"""(?P<value>(?!//)[^\s"']{4,200})""",
        "curl -u admin:{} example.com",
    ),
    Rule("curl cookies", rf"""curl {_ARGUMENTS}-b \\?["']?{_COOKIES}""", "curl -b 'theme={}' example.com"),
    Rule("Redis", rf"redis-cli{_ARGUMENTS} -a {_WORD}", "redis-cli -h db -a {} ping"),
    Rule("LDAP", rf"ldap[a-z]{{3,6}}{_ARGUMENTS} -w {_WORD}", "ldapsearch -x -w {}"),
    Rule("htpasswd", rf"htpasswd -\w{{0,4}}b\w{{0,4}}(?: \S{{1,80}}){{1,2}} {_WORD}", "htpasswd -b users me {}"),
    Rule("echo", rf"echo(?: -n)? {_PIPED_WORD}", "echo {} | docker login -u me --password-stdin"),
    Rule("printf", rf"""printf(?: ["']?%s["']?)? {_PIPED_WORD}""", "printf '{}' | sudo -S reboot"),
    Rule("here-string", rf"-password-stdin{_ARGUMENTS}<<< ?{_WORD}", "docker login --password-stdin <<< {}"),
)
_AUTHORIZATION = Rule(
    "Authorization",
    rf"zation(?<=authorization){_HEADER_LINK}(?:basic|bearer|token|bot|api-?key) "
    r"(?P<value>(?!authenticat|credential|token|[a-z_]{0,20}_token\b|(?<=n basic )[a-z]+\b)[\w.~+/=:-]{8,})",
    '"Authorization": "Basic {}"',
)
_BEARER = Rule("Bearer", r"bearer (?P<value>(?=[\w.~+/-]{0,200}[\d=])[\w.~+/=-]{12,})", "Bearer {}")
_COOKIE = Rule(
    "Cookie",
    rf"kie(?<=cookie)s?(?! \w|, \w){_HEADER_LINK}(?<!\w)(?!samesite=|httponly=|secure=|max-age=){_COOKIES}",
    "Cookie: theme={}",
)
_SQL = Rule(
    "SQL",
    rf"""fied (?<=identified )(?:with \w{{1,40}} )?by (?=\\{{0,7}}["']|\S{{0,40}}[\d;])"""
    rf"(?!\d+-[a-z]){_WORD}",
    "CREATE USER shop IDENTIFIED BY '{}'",
)

# Places that hold a secret whatever it looks like. They see the text in lower case, and only if their hint matches.
CONTEXTS = {
    "://": _URLS,
    r"-(?<= -)(?:p(?<!mkdir -p)|u|[abws] |-(?:user|proxy|auth|with-t|password-)|(?<=passwd -))": _COMMANDS,
    "zation": (_AUTHORIZATION,),
    r"""b(?:earer |y (?:[\\"']|(?<=identified by )))""": (_BEARER, _SQL),
    r"k(?:ie|-ant-)": (_COOKIE, Rule("short Anthropic key", r"sk-ant-(?P<value>[\w-]{8,})", "sk-ant-{}")),
    r"@tcp\(": (Rule("Go DSN", r":(?P<value>[^\s:]{3,100})@tcp\(", "shop:{}@tcp(db:3306)/shop"),),
}
