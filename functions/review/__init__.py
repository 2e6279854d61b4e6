"""Review: the queue, decisions, what a reviewer is shown, and the policy and status pages."""
