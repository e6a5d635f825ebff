schedule: '2027-01-11T12:01:00+01:00'
message: Tea
keep: true
