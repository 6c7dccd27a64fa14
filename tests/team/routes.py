"""Who may use each of standfast's own routes. test_routes.py fails until a new route has its line here.

A line is `METHOD PATH[?QUERY]`, who may use it, and a body. {session} and the like stand for Ana's.
"""

# What Ana, another member, an auditor and an admin are answered.
READS_A_SESSION = (200, 404, 200, 200)
CHANGES_A_SESSION = (200, 404, 403, 200)
CHANGES_ONES_OWN = (200, 404, 403, 400)
NAMES_ONES_OWN = (200, 404, 403, 404)
NAMES_A_USER = (200, 403, 200, 200)
ANYONE = (200, 200, 200, 200)
WRITERS = (200, 200, 403, 200)
AUDITORS = (403, 403, 200, 200)
ADMINS = (403, 403, 403, 200)

POLICY = '[[rule]]\nid = "tabs"\ntext = "Indent with tabs."\n'

API = [
    *(
        (f"GET {path}", READS_A_SESSION, None)
        for path in (
            "/sessions/{session}",
            "/sessions/{session}/carried",
            "/sessions/{session}/checkpoints",
            "/sessions/{session}/diagnosis",
            "/sessions/{session}/entries/{entry}",
            "/sessions/{session}/erasure",
            "/sessions/{session}/evidence",
            "/sessions/{session}/export",
            "/sessions/{session}/handoff",
            "/sessions/{session}/history?q=vault",
            "/sessions/{session}/history/{item}",
            "/sessions/{session}/items",
            "/sessions/{session}/notes",
            "/sessions/{session}/notes/{name}",
            "/sessions/{session}/picture",
            "/sessions/{session}/pin",
            "/sessions/{session}/requests",
            "/sessions/{session}/requests/{request}/body",
            "/sessions/{session}/standing",
            "/sessions/{session}/windows",
            "/requests/{request}",
            "/requests/{request}/body",
            "/requests/{request}/changes",
            "/requests/{request}/conversation",
            "/requests/{request}/diff",
            "/requests/{request}/masked",
        )
    ),
    *(
        (f"GET {path}{more}", who, None)
        for path in (
            "/audit/at?time=now&",
            "/audit/count?",
            "/audit/export?bodies=true&",
            "/audit/grep?text=vault&",
            "/audit/report?",
            "/audit/requests?",
            "/audit/secrets?",
            "/audit/tail?after=0&",
            "/usage?by=session&",
            "/usage.csv?by=session&",
        )
        for more, who in (("", ANYONE), ("session={session}", READS_A_SESSION), ("user=ana", NAMES_A_USER))
    ),
    ("GET /sessions", ANYONE, None),
    ("GET /sessions?search=vault&retitled=true", ANYONE, None),
    ("GET /sessions?user=ana", NAMES_A_USER, None),
    ("GET /sessions?batch={session}", READS_A_SESSION, None),
    ("GET /session-health", ANYONE, None),
    ("GET /totals", ANYONE, None),
    ("GET /pulse?session={session}", ANYONE, None),
    ("GET /bindings", ANYONE, None),
    ("GET /latest", ANYONE, None),
    ("GET /projects", ANYONE, None),
    ("GET /rules", ANYONE, None),
    ("GET /rules/opening?folder=/shop", ANYONE, None),
    ("GET /rules/suggestions?folder=/shop", ANYONE, None),
    ("POST /rules", WRITERS, {"project": "/shop", "text": "Use tabs."}),
    ("POST /rules/remove", NAMES_ONES_OWN, {"numbers": ["{kept}"]}),
    ("POST /sessions/{session}/rules", CHANGES_ONES_OWN, {"entries": ["R1"]}),
    ("GET /glance?thread={thread}", ANYONE, None),
    ("GET /run-alerts?run=a&after=0", ANYONE, None),
    ("GET /me", ANYONE, None),
    ("GET /modes", ANYONE, None),
    ("GET /upstreams", ANYONE, None),
    ("POST /guards/test", ANYONE, {"command": "git push"}),
    ("POST /guards/test", READS_A_SESSION, {"command": "git push", "session": "{session}"}),
    ("POST /sessions/{session}/guards", CHANGES_A_SESSION, {"entries": ["R1"], "on": False}),
    ("GET /access-log", ANYONE, None),
    ("GET /openapi.json", ANYONE, None),
    ("POST /console-links", ANYONE, None),
    ("GET /audit/proof?time=now", AUDITORS, None),
    ("GET /audit/head", AUDITORS, None),
    ("GET /audit/verify", AUDITORS, None),
    ("GET /policy", AUDITORS, None),
    ("GET /policy/history", AUDITORS, None),
    ("GET /team", AUDITORS, None),
    ("GET /users", AUDITORS, None),
    ("POST /sessions/{session}/entries", CHANGES_ONES_OWN, {"text": "Use tabs."}),
    ("PATCH /sessions/{session}/entries/{entry}", CHANGES_ONES_OWN, {"text": "Use tabs."}),
    ("POST /sessions/{session}/entries/{entry}/drop", CHANGES_A_SESSION, None),
    ("POST /sessions/{session}/entries/{dropped}/restore", CHANGES_A_SESSION, None),
    ("POST /sessions/{session}/drop", CHANGES_A_SESSION, {"entries": ["R1"]}),
    ("POST /sessions/{session}/restore", CHANGES_A_SESSION, {"entries": ["{dropped}"]}),
    ("POST /sessions/{session}/confirm", CHANGES_ONES_OWN, {"entries": ["R1"]}),
    ("POST /sessions/{session}/dismiss", CHANGES_A_SESSION, {"entries": ["R1"]}),
    ("POST /sessions/{session}/entries/{condition}/attest", CHANGES_A_SESSION, {"item_id": "{item}"}),
    ("PUT /sessions/{session}/pins", CHANGES_A_SESSION, {"on": True}),
    ("PUT /sessions/{session}/notes/{name}", CHANGES_A_SESSION, {"text": "Later."}),
    ("DELETE /sessions/{session}/notes/{name}", CHANGES_A_SESSION, None),
    ("DELETE /sessions/{session}", CHANGES_A_SESSION, None),
    ("POST /sessions/{session}/entries/{entry}/promote", CHANGES_ONES_OWN, {"everywhere": True}),
    ("POST /bindings", CHANGES_ONES_OWN, {"path": "A.md", "text": "Use tabs.", "session": "{session}"}),
    ("DELETE /bindings/{binding}", NAMES_ONES_OWN, None),
    ("POST /agent/tools", NAMES_ONES_OWN, {"tool": "contract", "arguments": {}, "thread": "{thread}"}),
    ("POST /users", ADMINS, {"name": "newcomer"}),
    ("POST /users/{user}/rotate", ADMINS, {}),
    ("POST /users/{user}/revoke", ADMINS, None),
    ("POST /audit/expire", ADMINS, {"days": 30}),
    ("PUT /policy", ADMINS, {"text": POLICY}),
]

CONSOLE = [
    *(
        (f"GET {path}", READS_A_SESSION, None)
        for path in (
            "/sessions/{session}",
            "/sessions/{session}/contract",
            "/sessions/{session}/export",
            "/sessions/{session}/entries/{entry}",
            "/sessions/{session}/history?q=vault",
            "/sessions/{session}/history/{item}",
            "/sessions/{session}/notes",
            "/sessions/{session}/requests",
            "/requests/{request}",
            "/requests/{request}/body",
        )
    ),
    ("GET /", ANYONE, None),
    ("GET /?search=vault", ANYONE, None),
    ("GET /usage?by=session", ANYONE, None),
    ("GET /usage.csv?by=session", ANYONE, None),
    ("GET /pulse?session={session}", ANYONE, None),
    ("GET /audit?time=now", ANYONE, None),
    ("GET /audit/proof?time=now", AUDITORS, None),
    ("GET /audit?time=now&session={session}", ANYONE, None),
    ("GET /secrets", ANYONE, None),
    ("GET /secrets?session={session}&search_history=1", READS_A_SESSION, None),
    ("GET /rules", ANYONE, None),
    ("GET /rules?session={session}", READS_A_SESSION, None),
    ("POST /rules", WRITERS, {"project": "/shop", "text": "Use tabs."}),
    ("POST /rules/keep", CHANGES_ONES_OWN, {"ticked-{session}-R1": "on"}),
    ("POST /rules/remove", NAMES_ONES_OWN, {"ticked-{kept}": "{kept}"}),
    ("POST /sessions/{session}/rules/keep", CHANGES_ONES_OWN, {"ticked-R1": "on"}),
    ("GET /team", AUDITORS, None),
    ("POST /sessions/{session}/entries", CHANGES_ONES_OWN, {"text": "Use tabs."}),
    ("POST /sessions/{session}/entries/{entry}/edit", CHANGES_ONES_OWN, {"text": "Use tabs."}),
    ("POST /sessions/{session}/entries/{entry}/drop", CHANGES_A_SESSION, {}),
    ("POST /sessions/{session}/entries/{dropped}/restore", CHANGES_A_SESSION, {}),
    ("POST /sessions/{session}/drop", CHANGES_A_SESSION, {"ticked-R1": "on"}),
    ("POST /sessions/{session}/restore", CHANGES_A_SESSION, {"ticked-R2": "on"}),
    ("POST /sessions/{session}/confirm", CHANGES_ONES_OWN, {"ticked-R1": "on"}),
    ("POST /sessions/{session}/dismiss", CHANGES_A_SESSION, {"ticked-R1": "on"}),
    ("POST /sessions/{session}/pins", CHANGES_A_SESSION, {"switch": "on"}),
    ("POST /sessions/{session}/entries/{entry}/guard", CHANGES_A_SESSION, {"switch": "off"}),
    (
        "POST /sessions/{session}/notes/edit",
        CHANGES_A_SESSION,
        {"name": "{name}", "text": "So.", "version": 1},
    ),
    ("POST /sessions/{session}/notes/delete", CHANGES_A_SESSION, {"name": "{name}"}),
    ("POST /sessions/{session}/notes/revert", CHANGES_A_SESSION, {"name": "{name}"}),
    ("GET /help", ANYONE, None),
    ("GET /team/policy", AUDITORS, None),
    ("POST /team/policy", ADMINS, {"text": POLICY}),
    ("POST /team/users", ADMINS, {"name": "newcomer"}),
    ("POST /team/users/{user}/rotate", ADMINS, {"reinstate": "yes"}),
    ("POST /team/users/{user}/revoke", ADMINS, {}),
]
CONSOLE_OPEN_TO_ALL = {"GET ", "POST /sign-in", "POST /sign-out"}
"""With its static files. They hold nothing from the ledger."""

OTHERS = [("GET /metrics", AUDITORS, None)]
MOUNTS = {"", "/api", "/mcp", "/metrics"}

# Each answers only Ana, when it is asked about her thread: an admin's agent is no admin.
MCP = {
    "search_history": {"query": "vault"},
    "read_history": {"item": "{item}"},
    "list_history": {"window": 0},
    "read_notes": {},
    "contract": {},
    "write_note": {"text": "Later."},
    "attest": {"entry": "{condition}", "quote": "Never edit"},
}
