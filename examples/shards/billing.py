"""A library's tasks. It knows of no client and no database."""

from pysqlq import Limit, TaskSet, current_job

tasks = TaskSet(prefix="billing.")


@tasks.task(limit=Limit(1, key="customer"))
def charge(customer: int, cents: int) -> str:
    current_job().step("receipt", send_receipt.delay, customer)  # This goes to the shard that the charge is in.
    return f"{cents} cents from customer {customer}, on {current_job().client.shard}"


@tasks.task
def send_receipt(customer: int) -> None:
    print(f"A receipt for customer {customer}, from {current_job().client.shard}", flush=True)
