"""From an order to a quote: scout the work, have a lead write the plan, check it and rehearse it."""
