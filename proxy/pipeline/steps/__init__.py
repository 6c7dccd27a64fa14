"""The steps of the pipeline that touch the ledger. Each runs inside one transaction."""
