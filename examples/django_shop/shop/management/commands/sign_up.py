from django.contrib.auth.models import User
from django.core.management.base import BaseCommand
from django.db import transaction
from shop.tasks import build_profile, welcome


class Command(BaseCommand):
    help = "Creates a user and two jobs, in one transaction."

    def add_arguments(self, parser):
        parser.add_argument("name")

    @transaction.atomic
    def handle(self, name, **options):
        user = User.objects.create(username=name)
        welcome.enqueue(user.pk)
        build_profile.delay(user)
        self.stdout.write(f"Created {name}, and enqueued two jobs.")
