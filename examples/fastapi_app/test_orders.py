import pytest
from httpx import ASGITransport, AsyncClient
from jobs import Address, Receipt, Speed, client, ship
from sqlalchemy import delete, select
from tables import Order, engine, sessions
from web import app

pytestmark = pytest.mark.anyio


@pytest.fixture
async def shop():
    """This transport skips the lifespan, so no supervisor takes the test's jobs."""
    async with AsyncClient(transport=ASGITransport(app), base_url="http://shop") as http:
        yield http
    client.discard(all=True)
    async with sessions.begin() as session:
        await session.execute(delete(Order))
    await engine.dispose()  # The next test has another loop.


async def orders():
    async with sessions() as session:
        return [(order.item, order.is_shipped) for order in await session.scalars(select(Order))]


async def test_an_order_is_shipped_by_its_job(shop):
    job_id = (await shop.post("/orders/tea?speed=express")).json()["job"]
    assert await orders() == [("tea", False)]
    assert await client.awork_off() == 1
    assert await orders() == [("tea", True)]
    assert (await shop.get(f"/jobs/{job_id}")).json()["result"] == {"message": "tea is on its way", "days": 1}


async def test_a_refused_order_leaves_no_job(shop):
    assert (await shop.post("/orders/unicorn")).status_code == 409
    assert (await orders(), await client.awork_off()) == ([], 0)


async def test_the_result_is_a_model(shop):
    async with sessions.begin() as session:
        session.add(order := Order(item="jam"))
    job = await ship.adelay(order, None, Speed.STANDARD)
    await client.awork_off()
    assert await job.aresult() == Receipt(message="jam is on its way", days=5)


async def test_the_job_gets_typed_arguments(shop, pysqlq_queue):
    await shop.post("/orders/tea", json={"street": "1 Mill Lane", "country": "GB"})
    (job,) = await pysqlq_queue.aenqueued(ship)
    order, to, speed = job.args
    assert (order.item, to, speed) == ("tea", Address(street="1 Mill Lane", country="GB"), Speed.STANDARD)
    assert await pysqlq_queue.awork_off() == 1
