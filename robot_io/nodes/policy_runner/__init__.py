"""The policy-runner node: it observes, infers and commands."""
