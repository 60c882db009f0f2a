from tests.support.payments import payment


def decided(api, **rows):
    """Send them as one batch, with low scores unless they say otherwise."""
    api.send([payment(id, **{"score": 0.1} | fields) for id, fields in rows.items()])
    return {id: api.payment(id)["decision"] for id in rows}


def held(api, **rows):
    return {id for id, decision in decided(api, **rows).items() if decision == "hold"}
