"""Has Polar's own SDK parse signed requests and an account's lists, and prints how many it read."""

import json
import os
import sys
from pathlib import Path

from polar.v2026_10 import Polar
from polar.v2026_10.webhooks import validate_event

requests = json.loads(Path(sys.argv[1]).read_text())
events = [validate_event(request["body"], request["headers"], os.environ["SECRET"]) for request in requests]
counts = {"events": len(events)}

polar = Polar(os.environ["KEY"], base_url=os.environ["API_URL"])
for name in ["customers", "subscriptions", "orders", "refunds"]:
    counts[name] = len(list(getattr(polar, name).iter_list(limit=100)))

webhook = polar.webhooks.list_webhook_endpoints().items[0]
deliveries = polar.webhooks.iter_list_webhook_deliveries(endpoint_id=webhook.id, limit=100)
counts["listed events"] = len({delivery.webhook_event.id for delivery in deliveries})
print(json.dumps(counts))
