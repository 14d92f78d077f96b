# These descriptions are model-written, by a model that knew the data set. They were not tuned.
massive:
  alarm_query: Which alarms do I have set?
  alarm_remove: Cancel or delete an alarm
  alarm_set: Set an alarm, wake me up at a given time
  audio_volume_down: Turn the volume down, speak more quietly
  audio_volume_mute: Mute the sound, be silent
  audio_volume_other: Change the volume to a given level
  audio_volume_up: Turn the volume up, speak louder
  calendar_query: What meetings, events or reminders are on my schedule?
  calendar_remove: Delete an event or meeting from my calendar
  calendar_set: Remind me of something, or add a meeting or event to my calendar
  cooking_query: A general question about cooking
  cooking_recipe: Find a recipe, how do I cook this dish?
  datetime_convert: Convert a time from one time zone to another
  datetime_query: What time, day or date is it?
  email_addcontact: Add a new email address to my contacts
  email_query: Check my inbox, are there any new emails?
  email_querycontact: What is this contact's phone number or address?
  email_sendemail: Send an email or reply to someone
  general_greet: Hello, good morning, how are you?
  general_joke: Tell me a joke
  general_quirky: Small talk and odd questions to the assistant
  iot_cleaning: Start the robot vacuum cleaner
  iot_coffee: Make me a cup of coffee
  iot_hue_lightchange: Change the colour of the lights
  iot_hue_lightdim: Dim the lights
  iot_hue_lightoff: Turn off the lights
  iot_hue_lighton: Turn on the lights
  iot_hue_lightup: Make the lights brighter
  iot_wemo_off: Turn off the smart plug or socket
  iot_wemo_on: Turn on the smart plug or socket
  lists_createoradd: Create a new list, or add an item to my list
  lists_query: What is on my list?
  lists_remove: Delete a list, or remove an item from it
  music_dislikeness: I do not like this song
  music_likeness: I love this song, save it to my favourites
  music_query: What song is this, and who sings it?
  music_settings: Shuffle, repeat or skip this track
  news_query: What is the latest news?
  play_audiobook: Play or resume my audiobook
  play_game: Play a game with me
  play_music: Play a song, an artist or my playlist
  play_podcasts: Play a podcast or its next episode
  play_radio: Play a radio station
  qa_currency: What is the exchange rate between two currencies?
  qa_definition: What does this word mean?
  qa_factoid: A factual question about a famous person, a place or the world
  qa_maths: Calculate a sum, what is two plus two?
  qa_stock: What is the price of this company's stock?
  recommendation_events: What events are happening near me?
  recommendation_locations: Find a restaurant or shop nearby
  recommendation_movies: Recommend a film to watch
  social_post: Tweet a complaint, or post on Facebook
  social_query: What is new on my social media?
  takeaway_order: Order food for delivery or takeaway
  takeaway_query: Does this restaurant deliver, and when will my order arrive?
  transport_query: Train times, or directions to a place
  transport_taxi: Book a taxi
  transport_ticket: Book a train ticket
  transport_traffic: How is the traffic?
  weather_query: What is the weather forecast, will it rain or be cold?
