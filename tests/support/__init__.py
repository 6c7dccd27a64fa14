"""The parts that tests share: a scripted model, the real proxy in front of it, and a small agent."""
