"""The values of `format` that weir checks, each as a regular expression that the whole text must match."""

_HEX = "[0-9A-Fa-f]"
_FOURTH = "(?:0[48]|[2468][048]|[13579][26])"
_DAY_OF_ANY_YEAR = (
    r"(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31"
)
_YEAR = r"(?:[1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])"
_DATE = rf"(?:{_YEAR}-(?:{_DAY_OF_ANY_YEAR})|(?:\d\d{_FOURTH}|{_FOURTH}00)-02-29)"
_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d"
_TIME = rf"{_CLOCK}:[0-5]\d(?:\.\d+)?(?:[Zz]|[-+]{_CLOCK})"

_SECONDS = r"\d+(?:\.\d+)?S"
_SPAN = rf"T(?:\d+H(?:\d+M)?(?:{_SECONDS})?|\d+M(?:{_SECONDS})?|{_SECONDS})"
_DURATION = rf"P(?:(?:\d+Y(?:\d+M)?(?:\d+D)?|\d+M(?:\d+D)?|\d+D)(?:{_SPAN})?|{_SPAN}|\d+W)"

_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_LABEL = "[0-9A-Za-z](?:[-0-9A-Za-z]{0,61}[0-9A-Za-z])?"
_POINTER = "(?:/(?:[^/~]|~[01])*)*"
_ESCAPE = f"%{_HEX}{_HEX}"
_BEYOND_ASCII = "\u00a0-\ud7ff\ue000-\U0010ffff"


def _ipv6() -> str:
    """RFC 3986, section 3.2.2."""
    group = f"{_HEX}{{1,4}}"
    last_two = f"(?:{group}:{group}|{_IPV4})"
    after = [*(f"(?:{group}:){{{count}}}{last_two}" for count in range(5, -1, -1)), group, ""]
    before = ["", *(f"(?:(?:{group}:){{0,{count}}}{group})?" for count in range(7))]
    shortened = (f"{left}::{right}" for left, right in zip(before, after, strict=True))
    return f"(?:(?:{group}:){{6}}{last_two}|{'|'.join(shortened)})"


def _uri(letters: str = "", *, relative: bool = False) -> str:
    """RFC 3986, appendix A. With more `letters` it is an IRI."""
    plain = f"-0-9A-Za-z._~!$&'()*+,;={letters}"

    def one(more: str) -> str:
        return f"(?:[{plain}{more}]|{_ESCAPE})"

    host = rf"(?:\[(?:{_ipv6()}|[Vv]{_HEX}+\.[{plain}:]+)\]|{one('')}*)"
    authority = rf"//(?:{one(':')}*@)?{host}(?::\d*)?(?:/{one(':@/')}*)?"
    path = f"{one(':@')}{one(':@/')}*"
    scheme = "[A-Za-z][-+.0-9A-Za-z]*:"
    if relative:
        start = f"(?:{scheme})?(?:{authority}|/(?:{path})?)?|{scheme}{path}|{one('@')}+(?:/{one(':@/')}*)?"
    else:
        start = f"{scheme}(?:{authority}|/?(?:{path})?)"
    return rf"(?:{start})(?:\?{one(':@/?')}*)?(?:#{one(':@/?')}*)?"


FORMATS = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"{_DATE}[Tt]{_TIME}",
    "duration": _DURATION,
    **dict.fromkeys(["email", "idn-email"], "(?s)[^@]*@.*"),
    "hostname": rf"{_LABEL}(?:\.{_LABEL})*\.?",
    "ipv4": _IPV4,
    "ipv6": _ipv6(),
    "uri": _uri(),
    "uri-reference": _uri(relative=True),
    "iri": _uri(_BEYOND_ASCII),
    "iri-reference": _uri(_BEYOND_ASCII, relative=True),
    "uuid": f"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}",
    "json-pointer": _POINTER,
    "relative-json-pointer": rf"(?:0|[1-9]\d*)(?:#|{_POINTER})",
}
LONGEST = {"hostname": 253}
