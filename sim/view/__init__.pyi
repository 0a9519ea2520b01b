from .env_view import EnvView as EnvView
