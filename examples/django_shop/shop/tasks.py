from django.contrib.auth.models import User
from django.tasks import task

from pysqlq import Rate
from pysqlq.contrib.django import client, rules


@task(queue_name="mail", priority=10)
@rules(rate=Rate(100, per=60), max_attempts=5)
def welcome(user_id):
    print(f"Welcome, {User.objects.get(pk=user_id).username}", flush=True)


@client.task  # pysqlq's own tasks also take model instances
def build_profile(user):
    print(f"Built a profile for {user.username}", flush=True)
