"""Web search through SearXNG or Brave. It imports httpx2, so load it lazily."""

import json
from typing import Any

import httpx2

from bridge.agent.tool import ToolError
from bridge.agent.web.fetch import new_client, read_body
from bridge.agent.web.readable import readable_text
from bridge.config.agent import Search
from bridge.util.text import one_line

BRAVE_URL = "https://api.search.brave.com/res/v1/web/search"

_HINTS = {
    ("searxng", 403): "; add `json` to `search.formats` in its settings.yml",
    ("brave", 401): "; check `search.api_key`",
    ("brave", 422): "; check `search.api_key`",
}


async def search(settings: Search, query: str) -> str:
    answer = await _ask(settings, query)
    try:
        found = answer["results"] if settings.provider == "searxng" else answer.get("web", {}).get("results", [])
        results = [_describe(result) for result in found[: settings.results]]
    except (LookupError, TypeError, AttributeError):
        raise ToolError(f"{settings.provider} did not answer with search results; check `search.url`") from None
    if not results and answer.get("unresponsive_engines"):
        raise ToolError(f"the search engines did not answer: {one_line(str(answer['unresponsive_engines']), 300)}")
    return "\n\n".join(results) or "Nothing was found."


async def _ask(settings: Search, query: str) -> Any:
    if settings.provider == "searxng":
        url = f"{(settings.url or '').rstrip('/').removesuffix('/search')}/search"
        parameters, headers = {"q": query, "format": "json"}, {}
    else:
        url = settings.url or BRAVE_URL
        parameters = {"q": query, "count": str(settings.results)}
        headers = {"X-Subscription-Token": settings.api_key or "", "Accept": "application/json"}
    try:
        async with await new_client() as client, client.stream("GET", url, params=parameters, headers=headers) as reply:
            if not reply.is_success:
                hint = _HINTS.get((settings.provider, reply.status_code), "")
                raise ToolError(f"{settings.provider} answered {reply.status_code} {reply.reason_phrase}{hint}")
            return json.loads(await read_body(reply))
    except httpx2.HTTPError as error:
        raise ToolError(f"{settings.provider} could not be reached: {str(error) or type(error).__name__}") from None
    except (ValueError, RecursionError):
        raise ToolError(f"{settings.provider} did not answer with JSON; check `search.url`") from None


def _describe(result: dict[str, Any]) -> str:
    title, summary = result.get("title") or "", result.get("content") or result.get("description") or ""
    lines = (readable_text(title[:1000]), result["url"], readable_text(summary[:4000]))
    return "\n".join(one_line(line, 500) for line in lines if line)
