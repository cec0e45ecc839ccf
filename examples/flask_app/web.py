"""A Flask application factory. A sign-up and its welcome job commit together, and the dashboard is at /queue."""

import os

from flask import Flask, request
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import String
from sqlalchemy.orm import Mapped, mapped_column
from werkzeug.middleware.dispatcher import DispatcherMiddleware

import pysqlq.web
from pysqlq import Client

db = SQLAlchemy()
client = Client(connection=lambda: db.session)


class Member(db.Model):
    id: Mapped[int] = mapped_column(primary_key=True)
    email: Mapped[str] = mapped_column(String(200))


client.register_type(Member, load=lambda key: db.session.get(Member, key))


@client.task
def welcome(member: Member) -> None:
    print(f"Welcome, {member.email}", flush=True)


def create_app() -> Flask:
    app = Flask(__name__)
    app.config["SQLALCHEMY_DATABASE_URI"] = os.environ.get("DATABASE_URL", f"sqlite:///{os.getcwd()}/app.db")
    db.init_app(app)
    client.configure(app.config["SQLALCHEMY_DATABASE_URI"])
    client.around(lambda job: app.app_context())
    password = os.environ.get("DASHBOARD_PASSWORD")  # Without one, the dashboard serves nothing.
    dashboard = pysqlq.web.create_app(client, authorize=pysqlq.web.password_required(password) if password else None)
    app.wsgi_app = DispatcherMiddleware(app.wsgi_app, {"/queue": dashboard})
    app.cli.command("create-tables")(db.create_all)

    @app.post("/members")
    def sign_up():
        member = Member(email=request.form["email"])
        db.session.add(member)
        db.session.flush()
        job = welcome.delay(member)
        db.session.commit()
        return {"job": job.id}

    return app


def create_client() -> Client:
    create_app()
    return client
