"""A model that the user gives as a function that trains."""
