"""Sets up a Prefect automation that posts to a webhook when a run of coterie fails or crashes.

PREFECT_API_URL=http://127.0.0.1:4200/api ALERT_WEBHOOK=https://… python deploy/alert.py
"""

import os

from prefect.automations import Automation, EventTrigger, SendNotification
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.exceptions import ObjectNotFound

NAME = "coterie-alert"

# The address of a webhook is a credential, so it is stored as a secret.
webhook = CustomWebhookNotificationBlock(
    name=NAME, url="{{url}}", json_data={"text": "{{body}}"}, secrets={"url": os.environ["ALERT_WEBHOOK"]}
).save(NAME, overwrite=True)

try:
    Automation.read(name=NAME)
except (ObjectNotFound, ValueError):
    Automation(
        name=NAME,
        trigger=EventTrigger(
            expect={"prefect.flow-run.Failed", "prefect.flow-run.Crashed"},
            match_related={
                "prefect.resource.role": "flow",
                "prefect.resource.name": ["coterie", "coterie-config"],
            },
        ),
        actions=[
            SendNotification(
                block_document_id=webhook,
                body="Run {{ flow_run.name }}: {{ event.resource['prefect.state-message'] }}",
            )
        ],
    ).create()
