"""The dynamic spike-and-slab prior of Uribe and Lopes, with point masses on never, always and static."""
