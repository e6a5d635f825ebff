# What you have let single files do beyond `allow`, by adding them on the command line or the page.
checks:
  disk-2:
    read:
    - nas/disk
