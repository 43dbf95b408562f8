"""Rule-based autoscalers, Kubernetes manifests and tuning."""
