def generate(p):
    return {"p": p.softmax(1)}
