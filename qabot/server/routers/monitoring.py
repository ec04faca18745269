"""Routes for a load balancer and for Prometheus."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from qabot.server.routers.common import OWNER_ONLY, Served

router = APIRouter()


@router.get("/health")
@router.head("/health", include_in_schema=False)
async def health() -> dict[str, str]:
    """200 once the server can answer."""
    return {"status": "ok"}


@router.get("/metrics", dependencies=OWNER_ONLY)
async def metrics(service: Served) -> Response:
    """Prometheus's text format."""
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
