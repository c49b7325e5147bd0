"""From a query to a ranked shortlist, with the reason for each place."""
