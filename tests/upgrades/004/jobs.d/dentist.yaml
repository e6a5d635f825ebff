schedule: 2027-01-11 13:30
message: Dentist
