account: Logging in, passwords, personal details and closing an account
billing: Invoices, charges, payments and fees
delivery: Where a parcel is, when it will arrive, and trouble with the courier
fault: A product is broken or has stopped working
returns: Sending an item back, or exchanging it for another
