"""What more than one other part of chiplane needs."""
