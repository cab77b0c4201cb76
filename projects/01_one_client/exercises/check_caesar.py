def test_it_moves_letters(call):
    call("abc", 3).gives(
        "def", "Each letter moves `shift` places on.", ("xyz", "That is the wrong way round.")
    )
    call("abc", 1).gives("bcd", "Move by `shift`, which is not always 3.")


def test_it_goes_round(call):
    call("xyz", 3).gives("abc", "After z comes a. Take the letter's place modulo 26.")


def test_it_keeps_case(call):
    call("AbZ", 3).gives("DeC", "Capitals have an alphabet of their own, and stay capitals.")


def test_it_leaves_the_rest(call):
    call("a b, 7!", 3).gives("d e, 7!", "Spaces, digits and punctuation stay as they are.")
    call("café", 3).gives("fdié", "Only a-z and A-Z move. isalpha() and islower() are true of é too.")
    call("", 3).gives("", "An empty message stays empty.")


def test_any_shift(call):
    call("aBc", -3).gives("xYz", "A negative shift goes back, which is how a message is decoded.")
    call("abz", 55).gives("dec", "A shift can go round the alphabet more than once.")
