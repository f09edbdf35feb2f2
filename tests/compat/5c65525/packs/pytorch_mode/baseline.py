def baseline(p):
    return p.argmax(1)
