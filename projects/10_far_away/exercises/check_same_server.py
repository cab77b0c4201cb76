POST = "https://post.example/mcp"


def test_the_plain_cases(call):
    call(POST, POST).gives(True, "A URL means the same server as itself.")
    call(POST, "https://bank.example/mcp").gives(False, "That is another host.")


def test_neighbours(call):
    call(POST, "https://post.example:8443/mcp").gives(False, "Another port is another program.")
    call(POST, "https://post.example/other/mcp").gives(False, "Another path can have another owner.")
    call("https://post.example:8443/mcp", "http://post.example:8443/mcp").gives(
        False, "The scheme counts. Over http:// anyone on the way can read the token."
    )


def test_look_alikes(call):
    for other in ("https://post.example.org", "https://post.example@bank.example"):
        call("https://post.example", other).gives(False, "It only begins the same way. Its host is another.")


def test_a_new_token(call):
    call(f"{POST}?key=old", f"{POST}?key=new").gives(
        True, "Only the query changed, where a token may travel."
    )
    call("https://me:old@post.example/mcp", "https://me:new@post.example/mcp").gives(
        True, "Only the password changed. `netloc` holds that too, and `hostname` doesn't."
    )


def test_spellings(call):
    call(POST, "HTTPS://Post.Example/mcp").gives(True, "Capitals mean nothing in the scheme or the host.")
    call(POST, "https://post.example/MCP").gives(False, "In a path, capitals count.")
    call(POST, "https://post.example:443/mcp").gives(True, "With no port, https:// means 443.")
    call("http://post.example:80/mcp", "http://post.example/mcp").gives(True, "And http:// means 80.")
    call(POST, "https://post.example:80/mcp").gives(False, "80 is the usual port of http:// alone.")
    call("https://post.example", "https://post.example/").gives(True, 'No path means "/".')
