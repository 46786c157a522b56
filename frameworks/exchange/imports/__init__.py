"""The imports. Each is a subclass of `plan.Plan`, which reads and checks before it stores."""
