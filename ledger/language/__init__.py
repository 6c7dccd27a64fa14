"""Reading what people and models write: statements, ranks, revisions and claims."""
