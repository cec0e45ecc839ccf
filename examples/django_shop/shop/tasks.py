from django.contrib.auth.models import User

from pysqlq import Rate
from pysqlq.contrib.django import client, rules

try:
    from django.tasks import task
except ImportError:  # Django 5.2 needs the backport: pip install django-tasks
    from django_tasks import task


@task(queue_name="mail", priority=10)
@rules(rate=Rate(100, per=60), max_attempts=5)
def welcome(user_id):
    print(f"Welcome, {User.objects.get(pk=user_id).username}", flush=True)


@client.task  # pysqlq's own tasks also take model instances
def build_profile(user):
    print(f"Built a profile for {user.username}", flush=True)
