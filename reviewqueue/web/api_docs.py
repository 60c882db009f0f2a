from django.http import HttpResponse
from django.shortcuts import render

from reviewqueue.accounts.roles import PEOPLE
from reviewqueue.web.access import SignedInRequest, allow_inline_styles, page


@allow_inline_styles
@page(PEOPLE)
def api_docs(request: SignedInRequest) -> HttpResponse:
    return render(request, "api_docs.html")
