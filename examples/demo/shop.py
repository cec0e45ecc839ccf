"""A shop's background work: receipts, stock, and a payment provider that sometimes times out."""

import time
from decimal import Decimal

from pysqlq import Client, Limit, current_job

client = Client()


@client.task(queue="mail")
def send_receipt(order: int, total: Decimal) -> str:
    return f"receipt for order {order}: {total} EUR"


@client.task(limit=Limit(1, key="shop"))
def sync_stock(shop: str) -> str:
    time.sleep(0.2)  # one at a time for each shop, whoever enqueued it
    return f"{shop} is in sync"


@client.task(retry_in=0)
def charge(order: int) -> str:
    if current_job().attempt == 1:
        raise TimeoutError("the payment provider did not answer")
    return f"order {order} is paid"
