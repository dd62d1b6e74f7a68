"""Finds passwords on command lines where only the program tells what an argument means, as in `sshpass -p x`.

Flags that name their secret, such as `--password`, need no rule here.
"""

from logs.privacy.scanning import Rule, Rules, matches
from logs.privacy.values import is_given, is_location, looks_like_password

_ARGUMENTS = r"(?:(?!&&)[^\s|;]{0,200}+(?:[ \t]|(?<=\\)\r?\n)[ \t]{0,40}+){0,20}?"
_WORD = r"[^\s|;]{1,100}+ {1,4}+"
_FLAGS = r"(?:-\w{1,10} ){0,4}+"
_USER = r"""["']?[^\s:"']{0,100}+"""
_SECRET = r"""["']?(?P<secret>(?<=')[^'\n]{1,400}+(?=')|(?<=")[^"\n]{1,400}+(?=")|[^\s"'`;|\\]{1,400}+)"""


def _is_password(value: str) -> bool:
    is_port_or_user_id = matches(r"[\d.]{1,15}(?::[\d.]+)*(?:/\w+)?$(?<!\d{6})", value)
    return is_given(value) and value[0] not in "- " and not is_port_or_user_id and not is_location(value)


def _is_unusual_password(value: str) -> bool:
    return _is_password(value) and looks_like_password(value)


def _anywhere(programs: str, lead: str) -> Rule:
    """Return a rule for the argument that `lead` introduces, anywhere in a call of one of the programs."""
    return Rule(programs, rf"{_program(programs)}{_ARGUMENTS}{lead}{_SECRET}", _is_password)


def _directly(programs: str, lead: str) -> Rule:
    """Return a rule for the argument that follows one of the programs and `lead`."""
    return Rule(programs, rf"{_program(programs)}{lead}{_SECRET}", _is_password)


def _program(programs: str) -> str:
    return rf"(?<![A-Za-z])(?i:{'|'.join(programs.split())})(?:\.exe)? "


RULES = Rules(
    _anywhere("mysql mysqldump mysqladmin mysqlimport mysqlsh mysqlcheck mariadb rar unrar", "-p"),
    _anywhere("login mongo mongosh mongodump mongorestore mongoexport mongoimport", "-p ?"),
    _anywhere("sqlcmd bcp zip unzip ipmitool", "-P ?"),
    _anywhere("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd", "-w "),
    _anywhere("curl", rf"(?:-[a-zA-Z]{{0,6}}[uU] ?|--(?:proxy-)?user[ =]){_USER}:"),
    Rule("auth", rf"(?<=--)auth[ =]{_USER}:{_SECRET}", _is_password),
    _anywhere("smbclient rpcclient", r"""-U ?["']?[^\s%]{1,100}+%"""),
    Rule("redis valkey", rf"\w{{5,6}}-cli {_ARGUMENTS}(?:-a|(?i:auth)) {_SECRET}", _is_password),
    Rule("mosquitto", rf"mosquitto_[ps]ub {_ARGUMENTS}-P {_SECRET}", _is_password),
    _directly("openssl", f"(?:enc|aes){_ARGUMENTS}-[kK] "),
    _directly("security", f"add-{_ARGUMENTS}-w "),
    _directly("gh", f"secret set {_ARGUMENTS}(?:-b|--body)[ =]"),
    _directly("sshpass", "-p ?"),
    _directly("htpasswd", rf"(?=-\w{{0,5}}b){_FLAGS}(?:{_WORD}){{1,2}}(?![|>])"),
    _directly("sqlplus expdp impdp", rf"{_FLAGS}\w{{1,40}}/"),
    _directly("rabbitmqctl", f"(?:add_user|change_password) {_WORD}"),
    _directly("net", f"user {_WORD}"),
    Rule("wpa", f"wpa_passphrase {_WORD}{_SECRET}", _is_password),
    Rule("convertto", f"(?i:ConvertTo-SecureString (?:-String )?){_SECRET}", _is_password),
    Rule("vault", f"vault login {_SECRET}", looks_like_password),
    _anywhere("keygen", "-[NP] "),
    _anywhere("useradd usermod", "-p "),
    _anywhere("nuget", "-k "),
    _anywhere("snmpwalk snmpget", "-[AX] "),
    Rule("z", rf"(?<=7)z {_ARGUMENTS}-p{_SECRET}", _is_password),
    # In any program, `-p` after a user's name is a password, unless it reads as something else.
    Rule("u", rf"(?<= -)[uU] {_WORD}{_ARGUMENTS}-[pP] {_SECRET}", _is_unusual_password),
    Rule("xfreerdp", rf"xfreerdp {_ARGUMENTS}/p:{_SECRET}", _is_password),
    _anywhere("lftp", r"-u [^\s,]{1,100}+,"),
    _directly("sudo", f"-S {_ARGUMENTS}<<< ?"),
    # A password that is piped into a program.
    Rule(
        "echo printf",
        rf"""(?:echo|printf) (?=[^\n|]{{1,200}}+\|)(?:-n )?"""
        rf"""(?:["']?\w{{1,40}}:(?=.{{1,100}}chpasswd))?{_SECRET}["']? ?\|"""
        r"[^\n|]{0,120}?(?:sudo -S|passwd|-stdin|--with-token|secret (?:create|put|set))",
        _is_password,
    ),
)
