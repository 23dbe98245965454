"""Python steps that name an image, and run under Podman or Docker."""
