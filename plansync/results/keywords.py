"""The words that decide an issue's severity and category, as data.

Each level has narrow patterns and broad words. All narrow patterns are tried first, in order.
A space stands for any white space, `A > B` for "A followed by B", and `*` for any word ending.
"""

SEVERITY = {
    "high": (
        "critical, fatal, security, vulnerability, breaking, crash, "
        "authentication|authorization > fail*|error*, data > loss|corruption",
        "corruption, exploit, attack, incompatible, fail, failure, failed, error, authentication, "
        "authorization, permission denied, injection, xss, csrf",
    ),
    "medium": (
        "deprecated, obsolete, removed in, will be removed, performance > issue|warning|concern, "
        "should > be|use|consider",
        "deprecation, warning, warn, caution, should, consider, recommend, performance, slow, timeout, "
        "memory, leak, cpu, missing, incomplete",
    ),
    "low": (
        "style|format|lint > issue|warning|error, minor, trivial, cosmetic, optional, optionally, "
        "line too long",
        "style, format, formatting, lint, suggestion, info, note, hint, convention, best practice",
    ),
}

CATEGORY = {
    "security": (
        "security, vulnerability, exploit, auth|permission|access > error|denied|fail, xss, csrf, "
        "sql injection, credential, password, secret, token",
        "secure, insecure, vulnerable, attack, vector, threat, authentication, authorization, auth, "
        "permission, access, privilege, injection, sqli, encryption, decrypt, certificate",
    ),
    "deprecation": (
        "deprecated, obsolete, legacy, will be removed > in|by, replaced > by|with",
        "deprecation, will be removed, removed in, end of life, old api, outdated, use instead",
    ),
    "performance": (
        "performance, speed, latency, memory|heap|ram > usage|leak, bundle size, timeout",
        "slow, fast, memory, ram, heap, cpu, processor, compute, response time, bundle, size, large, heavy, "
        "leak, allocation",
    ),
    "validation": (
        "valid, invalid, validation, schema > error|mismatch, required|missing > field|property|parameter",
        "validate, schema, type, typing, required, missing, undefined, format, pattern, regex, "
        "constraint, rule",
    ),
    "compatibility": (
        "compatible, incompatible, breaking > change|update, version, upgrade, migration",
        "compatibility, downgrade, platform, browser, node, api, interface, contract, breaking",
    ),
    "configuration": (
        "config, configuration, setting, env|environment > variable|var, missing > config|setting|parameter",
        "environment, env, variable, parameter, option, flag, default, override",
    ),
    "style": (
        "style, format, lint, eslint, prettier, tslint, naming, indent, whitespace, line too long",
        "formatting, linter, convention, spacing, tabs, spaces, line length, max length",
    ),
}

# The order of recommended actions within one severity.
URGENCY = (
    "security",
    "compatibility",
    "deprecation",
    "validation",
    "performance",
    "configuration",
    "style",
    "other",
)
