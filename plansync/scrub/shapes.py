"""Secrets that are known by their own shape, or by what stands before them."""

import re

from plansync.text import pattern

REDACTED = "[REDACTED]"

# A secret may follow an escaped line break or a colour code, whose last letter hides the word boundary.
_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt])|(?<=[0-9\[]m)|(?<=[A-Z0-9]_))"

# (hints, pattern): the pattern is compiled and run only if the lower-cased text holds a hint.
KEY_SHAPES = (
    (
        ("private key",),
        pattern(
            r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
            r"(?:(?:[^-]|-(?!----))*+-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
            r"|(?:(?:\s|\\[nr])*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): [\w,-]++))*+)"
        ),
    ),
    (("eyj",), pattern(r"(?:(?<![\w-])|(?<=\\[nrt]))eyJ[\w-]{8,}+\.[\w-]{4,}+\.[\w-]*+", re.A)),
    (
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "npm_", "hf_"),
        pattern(
            r"gh[pousr]_[A-Za-z0-9]{16,}|github_pat_\w{20,}|glpat-[\w-]{20,}|(?:npm|hf)_[A-Za-z0-9]{34,}"
        ),
    ),
    (
        ("sk-", "k_live_", "k_test_"),
        pattern(
            _START + r"(?:sk-(?:(?:ant|proj|svcacct|admin)-[\w-]{12,}|[A-Za-z0-9]{20,}[\w-]*"
            r"|(?=[\w-]{0,40}[0-9A-Z])[\w-]{32,})|[sr]k_(?:live|test)_\w{12,})",
            re.A,
        ),
    ),
    (("akia", "asia"), pattern(_START + r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Z0-9])")),
    (
        ("xox", "xapp-", "hooks.slack"),
        pattern(
            r"(?:xox[a-z]|xapp)-[A-Za-z0-9-]{10,}|(?<=hooks\.slack\.com/services/)[A-Za-z0-9/]{16,}"
        ),
    ),
    (
        ("aiza", "ya29.", "gocspx-"),
        pattern(r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}", re.A),
    ),
)

# Here group 1 is context that stays.
IN_CONTEXT = (
    (("://",), pattern(r"(://[^\s/:@]*+:)(?!\$[{A-Z]|\d{2,5}[?#])[^\s/\"'<>]+(?=@)")),
    (("://",), pattern(r"(://)[\w-]{20,}+(?=@)")),
    (
        ("bearer",),
        pattern(
            r"(bearer[ \t]++)(?!(?-i:[a-z-]{1,14}|[A-Z][a-z]{1,13})\.?(?![\w.~+/=-]))[\w.~+/=-]{6,}+",
            re.I,
        ),
    ),
    (
        ("authorization",),
        pattern(
            r"(authorization[\\\"']*+[:=][ \t\\\"']*+(?:basic|token|bearer) +)[\w.~+/=-]{4,}+", re.I
        ),
    ),
    (
        ("--pass", "token ", "secret ", "key "),
        pattern(
            r"(--(?:[a-z]{1,20}-)?(?:password|token|secret|api-key) ++)"
            r"(?=[^\s\d]{0,200}+\d)(?![-$<\[])[^\s\"'`]{6,}+"
        ),
    ),
    (
        ("--password ",),
        pattern(r"(--password ++)(?![-$<\[]|argument|parameter|instead)[^\s\"'`]{7,}+"),
    ),
    (("curl ",), pattern(r"( (?:-u|--user) ++[\"']?[\w.@-]++:)(?![$<\[]|\d++\b)[^\s\"'`]++")),
    (("</",), pattern(r"(<(?:password|secret|token|api-?key)>)(?![$\[])[^<>\s]++(?=</)", re.I)),
    (
        ("value",),
        pattern(
            r"((?:PASSWORD|SECRET|TOKEN|_KEY)\"?,?\s{1,40}+\"?value\"?: *+\"?)(?![$\[])[^\s\"]++"
        ),
    ),
    (("env ",), pattern(r"(\bENV [A-Z0-9_]{0,60}(?:PASSWORD|SECRET|TOKEN|_KEY) ++)(?![$\[])\S++")),
)
